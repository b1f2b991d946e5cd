"""The guard that every command writes through."""

import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcigui import InputError, WouldOverwrite
from mcigui.core.outputs import LEDGER, OutputFolder, claimed, save_file
from tests.helpers import contents

NAMES = st.sampled_from(["a.csv", "b.csv", "maps/c.png"])
OWNERS = st.sampled_from(["result", "model"])
STEPS = st.one_of(
    st.tuples(st.just("the user writes"), OWNERS, st.sets(NAMES, min_size=1)),
    st.tuples(st.sampled_from(["write", "replace", "remove", "set aside"]), OWNERS, st.sets(NAMES)),
)


@given(st.lists(STEPS, max_size=12))
def test_no_sequence_of_runs_loses_what_the_user_wrote(tmp_path_factory, steps):
    root, by_user = tmp_path_factory.mktemp("out"), {}
    (root / "maps").mkdir()
    for number, (action, owner, names) in enumerate(steps):
        folder, files = OutputFolder(root, owner), dict.fromkeys(sorted(names), b"%d" % number)
        try:
            if action == "the user writes":
                for name in names:
                    (root / name).write_bytes(text := f"notes {number} {name}".encode())
                    by_user[name] = text
            elif action == "remove":
                folder.remove(names)
            elif action == "set aside":
                folder.set_aside()
            else:
                folder.write(files, replace_all=action == "replace")
                assert all((root / name).read_bytes() == files[name] for name in names)
        except WouldOverwrite:
            pass
        assert set(by_user.values()) <= set(contents(root).values())


def test_another_owners_file_is_replaced_only_when_told(tmp_path):
    OutputFolder(tmp_path, "model").write({"metrics.json": b"model"})
    with pytest.raises(WouldOverwrite, match="belongs to another model"):
        OutputFolder(tmp_path, "evaluation").write({"new.csv": b"", "metrics.json": b"evaluation"})
    assert {path.name for path in tmp_path.iterdir()} == {LEDGER, "metrics.json"}
    OutputFolder(tmp_path, "evaluation", overwrite=True).write({"metrics.json": b"evaluation"})
    assert (tmp_path / "metrics.json").read_bytes() == b"evaluation"


def test_an_edited_output_is_renamed_and_not_replaced(tmp_path):
    folder = OutputFolder(tmp_path, "batch")
    folder.write({"results.csv": b"first"})
    (tmp_path / "results.csv").write_bytes(b"with a column of notes")
    folder.write({"results.csv": b"second"})
    assert (tmp_path / "changed.results.csv").read_bytes() == b"with a column of notes"


def test_a_ledger_cannot_name_files_outside_its_folder(tmp_path):
    (outside := tmp_path / "thesis.txt").write_text("mine")
    (out := tmp_path / "out").mkdir()
    files = {name: {"owner": "result"} for name in ("../thesis.txt", str(outside))}
    (out / LEDGER).write_text(json.dumps({"files": files}))
    OutputFolder(out, "result").write({"result.json": b"{}"}, replace_all=True)
    assert outside.exists()


def test_a_link_or_pipe_in_the_way_is_kept(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "unmounted/report.html")
    os.mkfifo(tmp_path / "pipe")
    for name in ("link", "pipe"):
        with pytest.raises(WouldOverwrite):
            OutputFolder(tmp_path, "result").write({name: b"new"})
        with pytest.raises(WouldOverwrite):
            save_file(tmp_path / name, b"new", "result")


def test_a_folder_is_held_by_one_run_at_a_time(tmp_path):
    with claimed(tmp_path), pytest.raises(InputError, match="another run"), claimed(tmp_path):
        pass
    with claimed(tmp_path):
        pass
    assert not list(tmp_path.iterdir())


def test_a_named_file_replaces_only_its_owners_unedited_one(tmp_path):
    path = tmp_path / "table.csv"
    save_file(path, b"first", "study A")
    save_file(path, b"second", "study A")
    with pytest.raises(WouldOverwrite):
        save_file(path, b"other", "study B")
    path.write_bytes(b"second, edited")
    with pytest.raises(WouldOverwrite):
        save_file(path, b"third", "study A")
    save_file(path, b"third", "study A", overwrite=True)
    assert contents(tmp_path) == {path: b"third"}

"""A plan holds all of a subject's visits, and says which pair is scored."""

import pytest

import mcigui
from mcigui.datasets.cohort_file import read_cohort
from mcigui.datasets.demographics import AGES_CONFLICT, SEXES_CONFLICT, Demographics
from mcigui.datasets.plan import BEFORE_BASELINE, Plan, with_pair, without_visits
from mcigui.workflows.batch_subject import inputs_of

LAYOUTS = {
    "flat": "s1_m{months:02}.nii",
    "folders": "s1/m{months:02}/t1.nii",
    "bids": "sub-01/ses-M{months:03}/anat/sub-01_ses-M{months:03}_T1w.nii.gz",
    "adni": "ADNI/002_S_0001/MPR__N3/{year}-{month:02}-18_08_20_30.0/I{months}/ADNI_002_S_0001.nii",
}


def study(root, layout="flat"):
    scans = []
    for months in (0, 6, 12, 24):
        when = {"months": months, "year": 2006 + months // 12, "month": 1 + months % 12}
        scans.append(root / LAYOUTS[layout].format(**when))
        scans[-1].parent.mkdir(parents=True, exist_ok=True)
        scans[-1].touch()
    return scans


def manifest(tmp_path, headings, *rows):
    lines = [f"subject,baseline,followup,{headings}", *(f"s1,a.nii,{row}" for row in rows)]
    (path := tmp_path / "list.csv").write_text("\n".join(lines))
    return path


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_visit_is_planned_shown_and_read_back(tmp_path, layout):
    scans = study(tmp_path / "study", layout)
    plan = mcigui.find_pairs(tmp_path / "study")
    (entry,) = plan.entries
    assert [visit.scan for visit in entry.visits] == scans
    assert [round(visit.months) for visit in entry.visits] == [0, 6, 12, 24]
    assert (entry.followup, entry.others) == (scans[2], {})
    lines = str(plan).splitlines()
    assert ["| yes " in line for line in lines[2:5]] == [False, True, False]
    assert list(plan.to_frame()["scored_pair"].fillna("")) == ["", "nearest", ""]
    assert mcigui.find_pairs(mcigui.save_manifest(plan, tmp_path / "out")).entries == [entry]


def test_another_pair_keeps_the_other_visits_also_in_its_manifest(tmp_path):
    first, second, third, last = study(tmp_path)
    (entry,) = mcigui.find_pairs(tmp_path).entries
    moved = with_pair(entry, second, last)
    assert [(v.scan, v.months) for v in moved.visits] == [(second, 0), (third, 6), (last, 18)]
    assert (moved.months, moved.others) == (18, {first: BEFORE_BASELINE})
    assert with_pair(moved, first, third) == entry

    (again,) = mcigui.find_pairs(Plan(tmp_path, [with_pair(entry, first, last)]).to_frame()).entries
    assert (again.followup, again.visits) == (last, entry.visits)
    assert list(without_visits(entry, {second}).others) == [second]
    assert set(with_pair(entry, first, None).others) == {second, third, last}
    backwards = with_pair(entry, third, first)
    assert (backwards.months, set(backwards.others)) == (None, {second, last})


def test_a_manifests_rows_are_put_in_order_and_may_mark_the_pair(tmp_path):
    for name in "abcd":
        (tmp_path / f"{name}.nii").touch()
    rows = "d.nii,36,yes,AD", "c.nii,,,AD", "b.nii,12,,AD"
    path = manifest(tmp_path, "months,scored_pair,label", *rows)
    (entry,) = mcigui.find_pairs(path).entries
    assert [visit.scan.stem for visit in entry.visits] == list("abcd")
    (member,) = read_cohort(path, "AD", "CN", ("baseline", "followup"), 0)
    assert (entry.followup.stem, entry.months, member.months) == ("d", 36, 36)


@pytest.mark.parametrize(
    ("marks", "message"), [(("yes", "Yes"), "only one pair of s1"), (("", "x"), "write yes")]
)
def test_an_unclear_mark_is_refused(tmp_path, marks, message):
    path = manifest(tmp_path, "scored_pair", f"b.nii,{marks[0]}", f"c.nii,{marks[1]}")
    with pytest.raises(mcigui.InputError, match=f"line 3: {message}"):
        mcigui.find_pairs(path)


@pytest.mark.parametrize(
    ("first", "second", "stated", "note"),
    [
        ("70,F", "70.0,female", Demographics(70, "F"), ""),
        (",", "70,F", Demographics(70, "F"), ""),
        ("70,F", "71,F", Demographics(None, "F", (AGES_CONFLICT,)), "s1 disagree on the age"),
        ("70,F", "70,M", Demographics(70, None, (SEXES_CONFLICT,)), "s1 disagree on the sex"),
    ],
)
def test_rows_that_disagree_are_not_settled_silently(tmp_path, first, second, stated, note):
    plan = mcigui.find_pairs(manifest(tmp_path, "age,sex", f"b.nii,{first}", f"c.nii,{second}"))
    assert (note in str(plan), len(plan.notes)) == (True, bool(note))
    for source in (plan, mcigui.find_pairs(plan.to_frame())):
        assert inputs_of(source.chosen)[0].stated == stated


def test_a_covariate_that_differs_between_rows_is_named(tmp_path):
    plan = mcigui.find_pairs(manifest(tmp_path, "group,site", "b.nii,MCI,1", "c.nii,AD,1"))
    assert plan.notes[0].endswith("the first row's value is taken: group.")


@pytest.mark.parametrize(
    ("first", "second", "notes"),
    [("no,12", "yes,24", 1), (",", "yes,24", 1), ("yes,24", "1,24.0", 0), ("yes,24", ",", 0)],
)
def test_an_outcome_that_only_a_later_row_gives_is_named(tmp_path, first, second, notes):
    path = manifest(tmp_path, "event,event_months", f"b.nii,{first}", f"c.nii,{second}")
    found = mcigui.find_pairs(path).notes
    assert [note.endswith("taken: event, event_months.") for note in found] == [True] * notes

"""Files that would take a great deal of memory or time, or never end."""

import gzip
import os
import socket
import struct
import tracemalloc
from contextlib import contextmanager
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest

import mcigui
from mcigui import InputError, read_scan
from mcigui.image.volume import Volume
from mcigui.io.scans.stand_ins import shown_name
from tests.dicoms import write_series
from tests.helpers import same_scan, save

pytestmark = pytest.mark.timeout(20)
needs_pipes = pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="there are no named pipes here")
SMALL = Volume(np.random.default_rng(0).integers(0, 99, (20, 20, 18)).astype("f4"), np.eye(4))
MB = 1 << 20
BIDS_SCAN = "sub-1/ses-a/anat/sub-1_ses-a_T1w.nii"


@contextmanager
def little_memory():
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < 10 * MB
    finally:
        tracemalloc.stop()


def write_padded(path, start, megabytes, end=b""):
    """Zeros between `start` and `end`, which take little room on the disk."""
    with path.open("wb") as file:
        if path.suffix in (".gz", ".mgz"):
            zeros = gzip.compress(bytes(MB))
            file.write(gzip.compress(start) + zeros * megabytes + gzip.compress(end))
        else:
            file.write(start)
            file.truncate(len(start) + megabytes * MB)
            file.seek(0, os.SEEK_END)
            file.write(end)
    return path


def with_extension(path, kind, megabytes, flagged=True):
    """Without the flag, the zeros are padding."""
    header = kind(SMALL.data, SMALL.affine).header
    size = megabytes * MB + 16
    header["vox_offset"] = header.sizeof_hdr + 4 + size
    start = header.binaryblock + struct.pack("=4B2i8x", flagged, 0, 0, 0, size, 6)
    return write_padded(path, start, megabytes, SMALL.data.tobytes("F"))


@pytest.mark.parametrize("flagged", [True, False])
@pytest.mark.parametrize("kind", [nib.Nifti1Image, nib.Nifti2Image])
@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
def test_voxels_far_into_a_file_are_refused_from_the_header(tmp_path, name, kind, flagged):
    path = with_extension(tmp_path / name, kind, 200, flagged)
    with little_memory(), pytest.raises(InputError, match=r"210 MB of extensions.*limit of 100 MB"):
        read_scan(path)


@pytest.mark.parametrize("kind", [nib.Nifti1Image, nib.Nifti2Image])
def test_an_extension_within_the_limit_is_skipped(tmp_path, kind):
    path = with_extension(tmp_path / "a.nii.gz", kind, 40)
    with little_memory():
        same_scan(read_scan(path).volume, SMALL)


def test_the_extension_of_a_header_file_is_never_read(tmp_path):
    nib.save(nib.Nifti1Pair(SMALL.data, SMALL.affine), tmp_path / "a.img")
    header = (tmp_path / "a.hdr").read_bytes()[:348]
    write_padded(tmp_path / "a.hdr", header + struct.pack("=4B2i", 1, 0, 0, 0, 64 * MB + 8, 6), 64)
    with little_memory():
        same_scan(read_scan(tmp_path / "a.img").volume, SMALL)


def test_a_huge_mgz_is_refused_before_it_is_unpacked(tmp_path):
    header = bytearray(nib.MGHImage(SMALL.data, SMALL.affine).to_bytes()[:284])
    header[4:16] = struct.pack(">3i", 1000, 1000, 1000)
    # Whatever unpacks past the zeros meets the damage, and reports that instead.
    path = write_padded(tmp_path / "a.mgz", bytes(header), 20)
    path.write_bytes(path.read_bytes() + b"damage")
    with pytest.raises(InputError, match="1000 x 1000 x 1000 voxels, past the limit"):
        read_scan(path)


def test_the_tags_of_an_mgz_are_never_read(tmp_path):
    path = write_padded(tmp_path / "a.mgz", nib.MGHImage(SMALL.data, SMALL.affine).to_bytes(), 200)
    with little_memory():
        same_scan(read_scan(path).volume, SMALL)


def test_a_huge_mat_file_is_refused(tmp_path):
    nib.save(nib.AnalyzeImage(SMALL.data, SMALL.affine), tmp_path / "a.img")
    write_padded(tmp_path / "a.mat.gz", b"", 64)
    with little_memory(), pytest.raises(InputError, match=r"\.mat file is past the limit"):
        read_scan(tmp_path / "a.img")


SIDECARS = [
    "sub-1/ses-a/anat/sub-1_ses-a_T1w.json",
    "sub-1/ses-a/sub-1_ses-a_scans.tsv",
    "sub-1/sub-1_sessions.tsv",
]


@pytest.mark.parametrize("sidecar", SIDECARS)
def test_a_huge_sidecar_is_refused(tmp_path, sidecar):
    path = save(tmp_path / BIDS_SCAN, SMALL)
    write_padded(tmp_path / sidecar, b"", 30)
    with little_memory(), pytest.raises(InputError, match="past the limit of 20 MB"):
        read_scan(path)


@pytest.mark.parametrize("sidecar", SIDECARS)
def test_a_damaged_sidecar_does_not_stop_the_search_for_pairs(tmp_path, sidecar):
    path = save(tmp_path / BIDS_SCAN, SMALL)
    (tmp_path / sidecar).write_text("[" * 200_000)
    assert [entry.baseline for entry in mcigui.find_pairs(tmp_path).entries] == [path]


def make_socket(path):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(path))


@needs_pipes
@pytest.mark.parametrize("name", ["a.nii.gz", "IM1", "series/IM0"])
@pytest.mark.parametrize(
    ("make", "kind"),
    [
        (lambda path: os.mkfifo(path), "a named pipe"),
        (make_socket, "a socket"),
        (lambda path: path.symlink_to(os.devnull), "a device"),
    ],
    ids=["pipe", "socket", "device"],
)
def test_what_is_not_a_regular_file_is_refused(tmp_path, monkeypatch, name, make, kind):
    monkeypatch.chdir(tmp_path)  # a socket's path must be short
    write_series(tmp_path / "series", SMALL)
    make(Path(name))
    scan = Path(name).parts[0]
    assert shown_name(scan) == scan
    with pytest.raises(InputError, match=rf"^{scan}: .* is {kind}, not a regular file\.$"):
        read_scan(scan)


@needs_pipes
@pytest.mark.parametrize(
    ("given", "pipe"), [("a.hdr", "a.img"), ("a.img", "a.hdr"), ("a.img", "a.mat")]
)
def test_a_pipe_as_part_of_a_pair_is_refused(tmp_path, given, pipe):
    nib.save(nib.AnalyzeImage(SMALL.data, SMALL.affine), tmp_path / "a.img")
    (tmp_path / pipe).unlink(missing_ok=True)
    os.mkfifo(tmp_path / pipe)
    with pytest.raises(InputError, match=rf"{pipe[1:]} file that belongs with it is a named pipe"):
        read_scan(tmp_path / given)


@needs_pipes
@pytest.mark.parametrize("sidecar", SIDECARS)
def test_a_pipe_as_a_sidecar_is_refused(tmp_path, sidecar):
    path = save(tmp_path / BIDS_SCAN, SMALL)
    os.mkfifo(tmp_path / sidecar)
    with pytest.raises(InputError, match=r"(sidecar|table) is a named pipe"):
        read_scan(path)


@needs_pipes
def test_pipes_do_not_hold_up_the_search_for_pairs(tmp_path):
    scans = [save(tmp_path / f"s1/{visit}/t1.nii", SMALL) for visit in ("bl", "m12")]
    for name in ("log", "s1/bl/stream", "s1/m12/copy.nii"):
        os.mkfifo(tmp_path / name)
    (entry,) = mcigui.find_pairs(tmp_path).entries
    assert [entry.baseline, entry.followup] == scans


@needs_pipes
def test_pipes_do_not_hold_up_a_cohort(tmp_path):
    save(tmp_path / BIDS_SCAN, SMALL)
    os.mkfifo(tmp_path / "sub-1/sub-1_sessions.tsv")
    assert "named pipe" in mcigui.build_cohorts(tmp_path, tmp_path / "a").left_out["sub-1"]
    os.mkfifo(tmp_path / "participants.tsv")
    with pytest.raises(InputError, match=r"participants\.tsv: it is a named pipe"):
        mcigui.build_cohorts(tmp_path, tmp_path / "b")

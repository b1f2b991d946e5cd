"""What several test modules share."""

import csv
import subprocess
import sys
from pathlib import Path

import nibabel as nib
import numpy as np

from mcigui.image.volume import apply
from mcigui.io.scans.scan import Scan
from mcigui.io.tables import encode_table
from mcigui.preprocess.pipeline import preprocess_scan
from mcigui.runtime.calls import make_call

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT.parent / "shared" / "data"

CHANGE_NETWORK = Path(__file__).parent / "released" / "change_network"
"""A trained change network: the starter of release 0.1.0."""


def write_table(path, headings, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode_table(headings, rows, path.suffix))


def save_model(folder, card, members):
    from mcigui.core.outputs import claimed
    from mcigui.models.networks.folder import model_folder
    from mcigui.models.networks.model import model_files  # it may import TensorFlow

    with claimed(folder):
        files = model_files(card, members)
        model_folder(folder, card.members, False).write(files, replace_all=True)


def save(path, volume):
    path.parent.mkdir(parents=True, exist_ok=True)
    nib.save(nib.Nifti1Image(volume.data, volume.affine), path)
    return path


def erase_label(path, number, replacement=0):
    """Edit a label file as an editor does, which saves it in another type. Returns its bytes."""
    image = nib.load(path)
    labels = np.asarray(image.dataobj, np.float32)
    nib.save(nib.Nifti1Image(np.where(labels == number, replacement, labels), image.affine), path)
    return path.read_bytes()


def prepared(volume, **options):
    return preprocess_scan(Scan("scan", volume), **options)


def codes(result, level=None):
    return {finding.code for finding in result.findings if level in (None, finding.level)}


def positions(volume):
    """Every voxel's x, y and z in mm, on the last axis."""
    return apply(volume.affine, np.moveaxis(np.indices(volume.data.shape), 0, -1))


def with_ball(volume, centre_mm, radius_mm, value):
    inside = np.linalg.norm(positions(volume) - centre_mm, axis=-1) < radius_mm
    return volume.with_data(np.where(inside, value, volume.data).astype(np.float32))


def same_scan(first, second, **tolerance):
    first, second = first.canonical(), second.canonical()
    np.testing.assert_allclose(first.affine, second.affine, atol=2e-3)
    np.testing.assert_allclose(first.data, second.data, **tolerance)


def read_rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def contents(folder):
    """Every file under a folder, to show that a command left it as it was."""
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def run_here(calls, **options):
    """In place of `run_each`."""
    return ((number, make_call(call)) for number, call in enumerate(calls))


def run_cli(*arguments, **options):
    command = [sys.executable, "-m", "mcigui", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options)

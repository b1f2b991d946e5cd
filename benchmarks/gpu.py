"""mcigui on a GPU, with PyTorch: `python -m benchmarks.gpu [PART ...]`.

Parts: agreement, scoring, steps, epochs, full. Plain Keras has PyTorch's defaults, under which a
newer GPU rounds the factors of a float32 convolution to TF32.
"""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ["KERAS_BACKEND"] = "torch"

import nibabel as nib
import numpy as np
import torch

from benchmarks.common import DATA, cpu_name, show, write_table
from benchmarks.network_speed import PAIRS_A_STEP, in_turn
from benchmarks.plain_networks import plain_twin
from mcigui.core.bundled import STARTER
from mcigui.datasets.cohort_file import read_cohort
from mcigui.models.card import Architecture, read_card
from mcigui.models.networks.model import load_model, model_files
from mcigui.models.networks.training.batches import Batches
from mcigui.models.networks.training.fit import Trainer
from mcigui.models.networks.training.prepare import prepare
from mcigui.models.networks.training.schedule import Schedule
from mcigui.runtime.backend import device_name, keras
from mcigui.simulation.example import write_example

REAL_PAIR = [DATA / f"pairs/localiser_rescan/visit{n}.nii.gz" for n in (1, 2)]
BATCH = Schedule().batch_size
TRAINING_PAIRS, VALIDATION_PAIRS, EPOCHS = 256, 88, 4
ON_THE_CPU = {"CUDA_VISIBLE_DEVICES": "", "KERAS_TORCH_DEVICE": "cpu"}


@contextmanager
def plain_defaults():
    torch.backends.cudnn.allow_tf32 = True
    try:
        yield
    finally:
        torch.backends.cudnn.allow_tf32 = False


def samples_in(scratch: Path) -> list:
    """The simulated example and the real pair, preprocessed."""
    rows = [("example", *write_example(scratch), "a"), ("real", *REAL_PAIR, "b")]
    headings = "subject", "baseline", "followup", "label"
    write_table(scratch / "cohort.csv", headings, [list(map(str, row)) for row in rows])
    members = read_cohort(scratch / "cohort.csv", "a", "b", ("baseline", "followup"), 1)
    return prepare(members, "simpleitk")[0]


def twin_folder(scratch: Path, members: int = 1) -> Path:
    """The paper's twin, trained for a few steps so that its scores and maps follow the scans."""
    folder = scratch / f"twin_{members}"
    if not folder.exists():
        samples, schedule = samples_in(scratch), Schedule(epochs=2, batch_size=4)
        fit = Trainer(Architecture(), schedule).fit
        weights = fit(samples * 4, samples, scratch / "twin.npz").weights
        changes = {"architecture": Architecture(), "members": members, "mirrored": False}
        folder.mkdir()
        card = read_card(STARTER).model_copy(update=changes)
        for name, content in model_files(card, [weights] * members).items():
            with (folder / name).open("wb") as file:
                content(file) if callable(content) else file.write(content)
    return folder


def score(out: Path, pair, model: Path, **environment: str) -> float:
    """The seconds of `mcigui score` in a new process, with nothing in the cache."""
    options = "--months", "12", "--model", model, "--out", out, "--overwrite"
    command, start = [sys.executable, "-m", "mcigui", "score", *pair, *options], time.perf_counter()
    environment |= {"MCIGUI_CACHE_GB": "0"}
    subprocess.run(command, env=os.environ | environment, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def differences(first: Path, second: Path) -> list:
    """Between two results: in the score, the change in points, the labels and the heatmap."""
    results = [json.loads((out / "result.json").read_text()) for out in (first, second)]
    changes = [[f["percent"] for f in r["change"]["figures"].values()] for r in results]
    labels, heat = (
        [nib.load(out / f"followup_{name}.nii.gz").get_fdata() for out in (first, second)]
        for name in ("labels", "gradcam")
    )
    return [
        f"{abs(results[0]['score'] - results[1]['score']):.1g}",
        f"{np.abs(np.subtract(*changes)).max():.1g}",
        f"{np.sum(labels[0] != labels[1])} of {np.count_nonzero(labels[0])}",
        f"{np.abs(heat[0] - heat[1]).max() / max(heat[0].max(), 1e-9):.1g}",
    ]


def agreement(scratch: Path) -> None:
    cases = {
        "the starter, the simulated example": (write_example(scratch), STARTER),
        "the starter, the real pair": (REAL_PAIR, STARTER),
        "the paper's twin, the real pair": (REAL_PAIR, twin_folder(scratch)),
    }
    rows, gpu, cpu = [], scratch / "gpu", scratch / "cpu"
    for name, case in cases.items():
        seconds = score(gpu, *case), score(cpu, *case, **ON_THE_CPU)
        rows.append((name, *differences(cpu, gpu), *(f"{s:.1f}" for s in seconds)))
    compared = "score", "change", "labelled voxels", "heatmap, of its peak"
    show(("largest difference from the CPU", *compared, "GPU s", "CPU s"), rows)


def scoring(scratch: Path) -> None:
    """From preprocessed scans. Loading is from the file, which the system has just cached."""
    sample, rows = samples_in(scratch)[1], []
    visits = sample.inputs(Architecture())
    for members in (1, 4):
        folder, start = twin_folder(scratch, members), time.perf_counter()
        model = load_model(folder)
        model.logits(sample.inputs(Architecture()))
        with_loading = time.perf_counter() - start
        times = in_turn(partial(model.logits, visits), partial(model.explain, visits), repeats=9)
        rows.append((members, f"{with_loading:.2f}", *(f"{s:.3f}" for s in times[:, 0])))
    show(("twins averaged", "load and score, s", "score", "score and Grad-CAM"), rows)


def plain_twins(width: float) -> dict:
    twins = {"float32": plain_twin(width)}
    keras.config.set_dtype_policy("mixed_bfloat16")
    twins["bfloat16"] = plain_twin(width)
    keras.config.set_dtype_policy("float32")
    return twins


def steps(scratch: Path) -> None:
    """The batch is on the GPU already."""
    x, y = Batches(samples_in(scratch) * BATCH, Architecture(), BATCH)[0]
    x, y = keras.tree.map_structure(keras.ops.convert_to_tensor, (x, y))
    rows = []
    for width in PAIRS_A_STEP:
        plain = plain_twins(width)
        ours = Trainer(Architecture(width=width), Schedule()).network.model
        jobs = [plain_defaults()(partial(twin.train_on_batch, x, y)) for twin in plain.values()]
        *theirs, own = in_turn(*jobs, partial(ours.train_on_batch, x, y), repeats=15)[:, 0]
        cells = [f"{1000 * seconds:.0f} ({seconds / own:.1f} x)" for seconds in theirs]
        rows.append((f"{width:g}", f"{1000 * own:.0f}", *cells))
    show((f"ms for {BATCH} pairs, width", "mcigui", *(f"plain Keras, {p}" for p in plain)), rows)


def epochs(scratch: Path) -> None:
    """With reading, augmentation and validation. Plain Keras gets the same batches, one by one."""
    samples, architecture = samples_in(scratch), Architecture()
    training, validation = samples * (TRAINING_PAIRS // 2), samples * (VALIDATION_PAIRS // 2)
    ends = []
    Trainer(architecture, Schedule(epochs=EPOCHS + 1)).fit(
        training,
        validation,
        scratch / "epochs.npz",
        on_epoch=lambda history: ends.append(time.perf_counter()),
    )
    own = np.median(np.diff(ends))
    rows = [("mcigui", f"{own:.2f}", "")]
    for precision, twin in plain_twins(1).items():
        ends.clear()
        timer = keras.callbacks.LambdaCallback(
            on_epoch_end=lambda *_: ends.append(time.perf_counter())
        )
        with plain_defaults():
            twin.fit(
                PlainBatches(Batches(training, architecture, BATCH, (0, 0))),
                validation_data=PlainBatches(Batches(validation, architecture, BATCH)),
                epochs=EPOCHS,
                verbose=0,
                callbacks=[timer],
            )
        seconds = np.median(np.diff(ends))
        rows.append((f"plain Keras, {precision}", f"{seconds:.2f}", f"{seconds / own:.1f}"))
    show((f"{TRAINING_PAIRS} and {VALIDATION_PAIRS} pairs", "s an epoch", "ratio"), rows)


class PlainBatches(keras.utils.PyDataset):
    def __init__(self, batches: Batches) -> None:
        super().__init__()
        self.batches = batches

    def __len__(self) -> int:
        return len(self.batches)

    def __getitem__(self, index: int):
        return self.batches[index]


def full(scratch: Path) -> None:
    """This process fills the GPU, and another then scores the example."""
    pair, rows = write_example(scratch), []
    score(scratch / "free", pair, STARTER)
    for left_mb in (100, 1000):
        torch.cuda.empty_cache()
        taken = torch.empty(
            torch.cuda.mem_get_info()[0] - left_mb * 10**6, dtype=torch.uint8, device="cuda"
        )
        score(scratch / "full", pair, STARTER)
        del taken
        device = json.loads((scratch / "full/result.json").read_text())["device"]
        rows.append((left_mb, device, differences(scratch / "free", scratch / "full")[0]))
    torch.cuda.empty_cache()
    show(("MB left", "device", "difference in the score"), rows)


if __name__ == "__main__":
    print(device_name(), f"PyTorch {torch.__version__}", cpu_name(), sep="; ")
    with TemporaryDirectory() as folder:
        for part in sys.argv[1:] or ("agreement", "scoring", "steps", "epochs", "full"):
            globals()[part](Path(folder))

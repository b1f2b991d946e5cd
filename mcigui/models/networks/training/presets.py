"""From a preset and the user's options to an architecture and a schedule."""

from dataclasses import replace

import numpy as np
from pydantic import TypeAdapter, ValidationError

from mcigui.core.errors import InputError
from mcigui.core.options import Blocks, TrainingOptions, Trains, Visits
from mcigui.models.card import Architecture
from mcigui.models.networks.training.schedule import Schedule
from mcigui.runtime.backend import device_name

QUICK_WIDTH = 1 / 8
QUICK_VOLUMES_A_FOLD = 1200  # so that a larger cohort takes fewer epochs and not more time
QUICK_EPOCHS = (3, 25)
LIMITS = {
    "width": (0.01, 2),
    "epochs": (1, 10_000),
    "patience": (1, 10_000),
    "batch_size": (2, 1024),
    "rate": (1e-9, 1),
    "folds": (2, 20),
    "seed": (0, 2**31),
}


def resolve(options: TrainingOptions) -> TrainingOptions:
    """Check the options, and settle the preset: the paper's on a GPU, and otherwise quick."""
    try:
        TypeAdapter(TrainingOptions).validate_python(vars(options))
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"The option {first['loc'][0]} is not valid: {first['msg']}.") from error
    for name, (low, high) in LIMITS.items():
        if (value := getattr(options, name)) is not None and not low <= value <= high:
            raise InputError(f"The option {name} must be from {low:g} to {high:g}, not {value:g}.")
    return replace(
        options, preset=options.preset or ("quick" if device_name() == "CPU" else "paper")
    )


def architecture_for(options: TrainingOptions, blocks: Blocks, visits: Visits) -> Architecture:
    if visits == "change":  # it is small already, so the presets leave it whole
        if blocks != "sequential" or options.head not in (None, "average"):
            raise InputError("The change network has sequential blocks and an average head only.")
        return Architecture(visits=visits, head="average", width=options.width or 1)
    width = options.width or (1 if options.preset == "paper" else QUICK_WIDTH)
    return Architecture(blocks=blocks, visits=visits, head=options.head or "max", width=width)


def schedule_for(options: TrainingOptions, volumes: int, trains: Trains = "all") -> Schedule:
    """`volumes` is how many one epoch reads."""
    if options.preset == "paper":
        base = Schedule() if trains == "all" else Schedule(epochs=100, patience=40)
    else:
        epochs = int(np.clip(QUICK_VOLUMES_A_FOLD // volumes, *QUICK_EPOCHS))
        epochs = epochs if trains == "all" else max(epochs // 2, 2)
        base = Schedule(epochs, options.epochs or epochs, 8, 1e-3, 1e-4, l2=1e-4, mirrored=True)
    # SGD's steps are not normalised, so it needs a higher rate than Adam.
    rate = options.rate or base.rate_start * (10 if options.optimiser == "sgd" else 1)
    return replace(
        base,
        epochs=options.epochs or base.epochs,
        patience=options.patience or base.patience,
        batch_size=options.batch_size or base.batch_size,
        rate_start=rate,
        rate_end=base.rate_end * rate / base.rate_start,
        optimiser=options.optimiser,
        trains=trains,
    )

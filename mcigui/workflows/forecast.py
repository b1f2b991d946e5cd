"""Say how long a run will take, from a small part of it that is timed on this computer."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mcigui.core.options import Backend, TrainingOptions, Trains
from mcigui.datasets.cohort_file import Member
from mcigui.models.card import Architecture
from mcigui.models.networks.training import presets
from mcigui.models.networks.training.fit import Trainer
from mcigui.models.networks.training.prepare import prepare_for
from mcigui.models.networks.training.schedule import Schedule

OnForecast = Callable[[str], None]
MIN_PEOPLE = 30  # a smaller run is over before timing it would pay


@dataclass(frozen=True)
class Training:
    """Networks to be trained, each on that many people and validated on that many more."""

    architecture: Architecture
    schedule: Schedule
    networks: int
    training: int
    validation: int


def plan_training(
    architecture: Architecture,
    options: TrainingOptions,
    trains: Trains,
    people: int,
    test_share: float,
    networks: int,
) -> Training:
    """As if all the `people` passed their checks."""
    validation = round(people * (1 - test_share) / options.folds)
    training = max(validation * (options.folds - 1), 1)
    schedule = presets.schedule_for(options, training * len(architecture.inputs), trains)
    return Training(architecture, schedule, networks, training, validation)


def forecast(
    on_forecast: OnForecast | None,
    members: Sequence[Member],
    architecture: Architecture,
    backend: Backend,
    scheduler: str | None,
    trainings: Sequence[Training] = (),
) -> None:
    if on_forecast is None or len(members) < MIN_PEOPLE:
        return
    parts = []
    if not scheduler:  # a cluster's speed cannot be told from here
        seconds = len(members) * _seconds_to_prepare(members, architecture, backend)
        parts.append(f"Preparing the scans will take about {duration(seconds)}.")
    if trainings:
        parts.append(f"Training will take up to about {duration(_seconds_to_train(trainings))}.")
    if parts:
        on_forecast(" ".join(parts))


def duration(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 1.5 * size:
            return f"{seconds / size:.0f} {unit}"
    return "a minute"


def _seconds_to_prepare(
    members: Sequence[Member], architecture: Architecture, backend: Backend
) -> float:
    """The last people are timed, since a stopped run has cached the first. The work is kept."""
    prepare_for(architecture, members[-1:], backend)  # loads the template and the networks
    began = time.perf_counter()
    prepare_for(architecture, timed := members[-3:-1], backend)
    return (time.perf_counter() - began) / len(timed)


def _seconds_to_train(trainings: Sequence[Training]) -> float:
    """One network of each kind of block and of tuning is timed,
    and stands for the others by their scans."""
    timed, total = {}, 0.0
    for planned in trainings:
        architecture, scans = planned.architecture, len(planned.architecture.inputs)
        if (
            kind := (architecture.blocks, architecture.is_papers, planned.schedule.trains)
        ) not in timed:
            timed[kind] = Trainer(architecture, planned.schedule).pace(), scans
        pace, timed_scans = timed[kind]
        epoch = pace.of_epoch(planned.training, planned.validation) * scans / timed_scans
        total += planned.networks * planned.schedule.epochs * epoch
    return total

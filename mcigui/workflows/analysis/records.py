"""What an analysis needs of each subject's result.json, beyond the batch's tables."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mcigui.core.output_names import CHANGE_MAP, RESULT_FILE, VOLUMES
from mcigui.core.progress import Progress
from mcigui.models.networks.heatmaps import weight_of_score
from mcigui.morphometry.measured import MIN_MONTHS
from mcigui.results.batch_folder import folder_for
from mcigui.results.result_file import ResultFile


@dataclass
class Records:
    steps: dict[str, Counter[str]] = field(default_factory=dict)
    """For the methods paragraph. Each of these is by subject."""
    change_maps: dict[str, tuple[Path, float]] = field(default_factory=dict)
    """With the years that each spans."""
    heatmaps: dict[str, tuple[Path, float]] = field(default_factory=dict)
    """With the weight that the score gave each."""
    scanners: dict[tuple[str, str], str] = field(default_factory=dict)
    """By subject and visit."""


def read_records(folder: Path, subjects: Sequence[str], progress: Progress) -> Records:
    records = Records()
    for number, subject in enumerate(subjects):
        progress("Reading the results", number / len(subjects))
        inside = folder / folder_for(subject)
        if (saved := ResultFile.read_if_valid(inside / RESULT_FILE)) is None:
            continue
        records.steps[subject] = saved.steps()
        records.scanners |= {(subject, name): visit.scanner for name, visit in saved.visits.items()}
        months = saved.interval_months or 0
        if saved.change and "brain" in saved.change.figures and months >= MIN_MONTHS:
            records.change_maps[subject] = inside / CHANGE_MAP, months / 12
        # Without a score, the heatmaps are another model's.
        if saved.model and saved.score is not None:
            seen = [visit for visit in saved.model.architecture.inputs if visit in saved.visits]
            path = inside / f"{seen[-1] if seen else 'baseline'}_{VOLUMES['heatmap']}"
            records.heatmaps[subject] = path, weight_of_score(saved.model, saved.score)
    return records

"""Score baseline and follow-up T1 scans with a 3D network, and see why.

The operations below are what the window and the command line call. Each is imported on first
use, so that `import mcigui` loads neither TensorFlow nor Qt.
"""

from importlib import import_module
from typing import Any

from mcigui.errors import Cancelled, InputError, LeakageError, WouldOverwrite

_HOMES = {
    "batch": "batches.run",
    "build_cohorts": "cohorts.build",
    "build_starter": "training.starter",
    "calibrate": "evaluation.calibrate",
    "clear_cache": "preprocess.cache",
    "compare_clinical": "clinical.compare",
    "evaluate": "evaluation.evaluate",
    "evaluate_clinical": "clinical.evaluate",
    "export_results": "batches.store",
    "find_pairs": "batches.plan",
    "info": "system",
    "load_clinical_model": "clinical.model",
    "load_result": "scoring.export",
    "open_clinical_table": "clinical.source",
    "preprocess_files": "preprocess.export",
    "read_batch": "batches.store",
    "read_scan": "scans.read",
    "review": "batches.store",
    "save_clinical_model": "clinical.model",
    "save_manifest": "batches.store",
    "save_native_maps": "scoring.export",
    "save_report": "scoring.export",
    "save_result": "scoring.export",
    "save_study_report": "batches.store",
    "score": "scoring.pair",
    "score_clinical": "clinical.score",
    "score_example": "scoring.example",
    "score_person": "clinical.score",
    "study": "training.study",
    "train": "training.train",
    "train_clinical": "clinical.train",
    "warm_up": "scoring.pair",
    "write_clinical_example": "clinical.example",
}

__all__ = ["Cancelled", "InputError", "LeakageError", "WouldOverwrite", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mcigui' has no attribute '{name}'")
    return getattr(import_module(f"mcigui.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

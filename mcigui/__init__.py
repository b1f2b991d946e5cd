"""Score baseline and follow-up T1 scans with a 3D network, and see why.

The operations below are what the window and the command line call. Each is imported on first
use, so that `import mcigui` loads neither TensorFlow nor Qt.
"""

from importlib import import_module
from typing import Any

from mcigui.core.errors import Cancelled, InputError, LeakageError, WouldOverwrite

_HOMES = {
    "batch": "workflows.batch",
    "build_cohorts": "workflows.cohorts",
    "build_starter": "workflows.starter",
    "calibrate": "workflows.calibrate",
    "clear_cache": "preprocess.cache",
    "compare_clinical": "models.clinical.compare",
    "evaluate": "workflows.evaluate",
    "evaluate_clinical": "models.clinical.evaluate",
    "export_results": "results.batch_folder",
    "find_pairs": "datasets.plan",
    "info": "workflows.system",
    "load_clinical_model": "models.clinical.model",
    "load_result": "workflows.result_files",
    "open_clinical_table": "models.clinical.source",
    "preprocess_files": "workflows.preprocess",
    "read_batch": "results.batch_folder",
    "read_scan": "io.scans.read",
    "review": "results.batch_folder",
    "save_clinical_model": "models.clinical.model",
    "save_manifest": "results.batch_folder",
    "save_native_maps": "workflows.result_files",
    "save_report": "workflows.result_files",
    "save_result": "workflows.result_files",
    "save_study_report": "results.batch_folder",
    "score": "workflows.score",
    "score_clinical": "models.clinical.score",
    "score_example": "workflows.example",
    "score_person": "models.clinical.score",
    "study": "workflows.study",
    "train": "workflows.train",
    "train_clinical": "models.clinical.train",
    "warm_up": "workflows.score",
    "write_clinical_example": "models.clinical.example",
}

__all__ = ["Cancelled", "InputError", "LeakageError", "WouldOverwrite", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mcigui' has no attribute '{name}'")
    return getattr(import_module(f"mcigui.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

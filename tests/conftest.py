import os

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=30, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")
os.environ["QT_API"] = "pyside6"
# The test processes fill the cores, and idle BLAS threads would spin against each other.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def pytest_collection_modifyitems(items):
    """The study takes the longest, and leaves its cohort in the cache for the other trainings."""
    items.sort(key=lambda item: item.path.parts[-2:] != ("training", "test_study.py"))


@pytest.fixture(scope="session", autouse=True)
def own_folders(tmp_path_factory):
    """Tests never touch the user's cache or settings."""
    root = tmp_path_factory.getbasetemp()
    is_parallel = "PYTEST_XDIST_WORKER" in os.environ  # then the processes share one cache
    os.environ["MCIGUI_CACHE_DIR"] = str((root.parent if is_parallel else root) / "cache")
    os.environ["XDG_CONFIG_HOME"] = str(tmp_path_factory.mktemp("config"))
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))
    os.environ.pop("MCIGUI_CACHE_GB", None)


@pytest.fixture(scope="session")
def data():
    from tests.helpers import DATA

    if not DATA.is_dir():
        pytest.skip("the real scans are not in ../shared/data")
    return DATA


@pytest.fixture(scope="session")
def head():
    """A whole head made from the template, for tests that need no real scan."""
    from mcigui.simulation.example import example_head

    return example_head()


@pytest.fixture(scope="session")
def pair(tmp_path_factory, own_folders):
    """The example's two files."""
    from mcigui.simulation.example import write_example

    return write_example(tmp_path_factory.mktemp("example"))


@pytest.fixture(scope="session")
def ms_pair(data):
    return [data / f"pairs/ms_patient01/study{n}_T1W.nii.gz" for n in (1, 2)]


@pytest.fixture(scope="session")
def cohorts(tmp_path_factory, head, own_folders):
    """The folder that `mcigui cohort` writes from an invented download, with 3 people a label."""
    from tests.adni import write_download
    from tests.helpers import run_cli

    root = tmp_path_factory.mktemp("adni")
    done = run_cli(
        "cohort", root, "--table", write_download(root, head, 3), "--out", root / "cohorts"
    )
    assert done.returncode == 0, done.stderr
    return root / "cohorts"


@pytest.fixture
def in_process(monkeypatch):
    """For what does not depend on where the work is done, without the wait for TensorFlow."""
    from tests.helpers import run_here

    monkeypatch.setattr("mcigui.workflows.batch.run_each", run_here)

import pytest

import mcigui
from tests.models.clinical.people import QUICK


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clinical")
    return mcigui.write_clinical_example(folder / "example.csv", folder / "results.csv")


@pytest.fixture(scope="session")
def model(example):
    """The folder of a model of AD against CN."""
    mcigui.train_clinical(example, "diagnosis", "AD", "CN", example.parent / "model", **QUICK)
    return example.parent / "model"

import pytest

import mcigui
from mcigui.models.leakage import Identity, find_known, record, record_keys, refuse_known


@pytest.mark.parametrize(
    ("trained", "tested", "is_known"),
    [
        (Identity("sub-01"), Identity("01"), True),
        (Identity("sub-01", "A"), Identity("sub-01", " a"), True),
        (Identity("sub-01", "A"), Identity("sub-01", "B"), False),
        (Identity("sub-01"), Identity("sub-01", "B"), True),
        (Identity("sub-01", "A"), Identity("sub-01"), True),
        (Identity("sub-01"), Identity("sub-01", is_of_other_study=True), False),
        (Identity("sub-01", "A", ["scan"]), Identity("sub-02", "B", ["scan"], True), True),
        (Identity("002_S_0001", "ADNI1"), Identity("sub-ADNI002S0001", "ADNI2", (), True), True),
    ],
)
def test_a_namesake_is_someone_else_only_if_that_is_known(trained, tested, is_known):
    assert find_known([record([trained])], [tested]) == [is_known]


def test_the_refusal_says_how_to_tell_two_studies_apart():
    with pytest.raises(mcigui.LeakageError, match="--other-study"):
        refuse_known([record_keys(["01"])], [Identity("sub-01", "B")])

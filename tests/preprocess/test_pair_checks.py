from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest

from mcigui import InputError, read_scan
from mcigui.core.subjects import Protocol
from mcigui.image.volume import Volume
from mcigui.preprocess.pair_checks import check_pair
from mcigui.preprocess.pipeline import preprocess_scan
from tests.helpers import codes

DAY = datetime(2020, 1, 1, 12)


@pytest.fixture(scope="module")
def scans(pair):
    return [read_scan(path) for path in pair]


def check(scans, months=None):
    return check_pair(scans, [preprocess_scan(scan) for scan in scans], months, 12)


@pytest.mark.parametrize(
    ("days", "stated", "months", "expected"),
    [
        (None, None, None, {"interval_unknown"}),
        (None, 13, 13, set()),
        (365, None, 11.99, set()),
        (203, None, 6.67, {"interval_far"}),
        (None, 36, 36, {"interval_far"}),
        (730, 12, 12, {"interval_conflict"}),
        (-365, None, -11.99, {"visit_order"}),
        (-365, 12, 12, {"visit_order"}),
        (None, -3, -3, {"visit_order"}),
        (None, 180, None, {"interval_doubtful", "interval_unknown"}),
        (365, 180, 11.99, {"interval_doubtful"}),
        (3653, 120, 120, {"interval_far"}),
        (None, 365, 365, {"interval_implausible"}),
        (None, 1200, 1200, {"interval_implausible"}),
        (0, None, None, {"interval_unknown"}),  # an anonymiser's one date for every scan
    ],
)
def test_the_interval(scans, days, stated, months, expected):
    later = None if days is None else DAY + timedelta(days)
    result = check([replace(scans[0], acquired=DAY), replace(scans[1], acquired=later)], stated)
    assert result.interval_months == pytest.approx(months, abs=0.01)
    assert codes(result) == expected
    assert codes(result, "failed") == expected & {"visit_order", "interval_implausible"}


def test_an_interval_must_be_a_number(scans):
    with pytest.raises(InputError, match="number of months"):
        check(scans, float("nan"))


def test_a_rescaled_copy_in_another_axis_order_is_the_same_scan(scans):
    volume = scans[0].volume
    copy = Volume(volume.data.T * 2.5, volume.affine[:, [2, 1, 0, 3]])
    assert codes(check([scans[0], replace(scans[0], volume=copy)], 12)) == {"same_scan"}


def test_fresh_noise_makes_another_scan(scans):
    volume = scans[0].volume
    noisy = volume.data + np.random.default_rng(0).normal(0, 4, volume.data.shape).astype("f4")
    assert not codes(check([scans[0], replace(scans[0], volume=volume.with_data(abs(noisy)))], 12))


def test_a_change_of_protocol_is_named(scans):
    protocols = Protocol("Prisma Fit", 3, echo_ms=2.9), Protocol("Prisma_fit", 1.5, echo_ms=2.95)
    (finding,) = check(
        [replace(s, protocol=p) for s, p in zip(scans, protocols, strict=True)], 12
    ).findings
    assert finding.message == "The protocol changed between the visits: field strength."

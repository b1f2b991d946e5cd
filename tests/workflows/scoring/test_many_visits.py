"""Three or more visits: their order and times, bad ones, the scored pair and the files."""

import json
import math
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage
from typer.testing import CliRunner

import mcigui
from mcigui.cli.scoring import commands
from mcigui.core.options import DEFAULT_BACKEND, MAX_VISITS
from mcigui.datasets.demographics import Demographics
from mcigui.image import template
from mcigui.models.networks.heatmaps import RegionShare
from mcigui.morphometry.course import Course, CourseVisit, Level
from mcigui.morphometry.labels.volumes import Volumes
from mcigui.morphometry.measure import Measurement
from mcigui.morphometry.measured import REGIONS
from mcigui.morphometry.norms import shipped_norms
from mcigui.morphometry.rescan_errors import RescanErrors
from mcigui.preprocess import same_person
from mcigui.preprocess.series import PreparedSeries, PreparedVisit, prepare_series
from mcigui.report.subject import subject_page
from mcigui.report.trajectory import trajectory_figure
from mcigui.results.result_file import ResultFile
from mcigui.simulation.rescan import Scanner, rescan
from mcigui.workflows.centiles import with_centiles
from mcigui.workflows.given_visits import GivenVisits
from mcigui.workflows.intervals import with_errors
from mcigui.workflows.visit_results import name_visits
from tests.helpers import codes, erase_label, prepared, save

DAY = datetime(2020, 1, 1)


@pytest.fixture(scope="module")
def third(pair, tmp_path_factory):
    """The example's follow-up, scanned again."""
    volume = rescan(mcigui.read_scan(pair[1]).volume, np.random.default_rng(0), Scanner(noise=0.01))
    return save(tmp_path_factory.mktemp("third") / "third.nii", volume)


@pytest.fixture(scope="module")
def stranger(head):
    """The head with its folds moved by a few millimetres."""
    rng = np.random.default_rng(0)
    field = ndimage.gaussian_filter(rng.normal(size=(3, *head.data.shape)), (0, 4, 4, 4))
    moved = rescan(head, rng, Scanner(), (field * 2.5 / field.std()).astype(np.float32))
    return mcigui.Scan("stranger", moved, DAY - timedelta(900), age_years=30)


def test_a_new_visit_renames_the_others_and_corrected_labels_follow_their_scan(
    pair, third, tmp_path
):
    out, options = tmp_path / "out", {"subject": "s1", "age": 70, "sex": "F"}
    mcigui.measure(pair[1], out=out, **options)
    edit = erase_label(out / "baseline_labels.nii.gz", 18, 10)

    followups = [pair[1], tmp_path / "absent.nii", third]
    result = mcigui.score(pair[0], followups, out, months=[24, 6, 12], **options)
    assert [(name, visit.months, visit.position) for name, visit in result.visits.items()] == [
        ("baseline", 0, 0),
        ("visit_2", 6, 2),
        ("followup", 12, 3),
        ("visit_4", 24, 1),
    ]
    assert result.reasons == ["Visit 2 absent.nii is left out: there is no such file or folder."]
    assert (result.interval_months, result.score is None) == (12, False)
    assert result.visits["visit_4"].volumes.ml["left_amygdala"] == 0
    assert {result.visits[name].volumes.source for name in ("baseline", "followup")} == {"mcigui"}
    assert result.visits["visit_4"].centiles.values and result.age_at("visit_4") == 72
    assert (out / "changed.baseline_labels.nii.gz").read_bytes() == edit
    assert {"visit_4_labels.nii.gz", "visit_4_qc.png"} <= {path.name for path in out.iterdir()}

    saved = json.loads((out / "result.json").read_text())
    assert mcigui.load_result(out).summary() == saved
    assert saved["brain_change_low"] < saved["brain_change_percent"] < saved["brain_change_high"]
    rate = pd.read_csv(out / "rates.csv").set_index("region").loc["ventricles"]
    assert (rate["visits"], rate["span_months"]) == (3, 24)
    assert rate["low"] == pytest.approx(saved["ventricles_rate_low"], abs=1e-3)
    page = (out / "report.html").read_text()
    for words in ("fitted over all visits", "solid harmonics", "simulated rescans", "Artefacts"):
        assert words in page


def test_a_stranger_and_a_copy_are_left_out_even_in_first_place(pair, third, stranger, monkeypatch):
    compared, likeness = [], same_person.likeness
    monkeypatch.setattr(same_person, "likeness", lambda *two: compared.append(1) or likeness(*two))
    scans = [stranger, pair[0], pair[1], third, pair[0]]
    series = prepare_series(scans, DEFAULT_BACKEND, [6, 18, 24, 30])
    assert (series.status, series.kept) == ("ok", [1, 2, 3])
    assert "another person's" in series.visits[0].left_out
    assert f"the same scan as {pair[0].name}" in series.visits[4].left_out
    assert [visit.months for visit in series.visits] == [0, 6, 18, 24, 30]
    assert len(compared) < len(scans)


def test_without_two_scans_of_one_person_nobody_is_measured(pair, stranger, tmp_path):
    result = mcigui.measure(stranger, [pair[0], tmp_path / "absent.nii"], tmp_path / "out")
    assert codes(result, "failed") == {"different_people", "unreadable"}
    assert mcigui.load_result(tmp_path / "out").summary() == result.summary()


def test_the_one_visit_that_is_left_gets_its_volumes(pair, tmp_path):
    result = mcigui.score(tmp_path / "a.nii", [pair[0], tmp_path / "b.nii"], age=70, sex="F")
    assert list(result.visits) == ["visit_1", "baseline", "visit_3"]
    assert codes(result, "warning") == {"visit_unreadable", "followup_needed", "age_unplaced"}
    assert (result.score, result.course, result.age) == (None, None, None)
    assert result.visits["baseline"].volumes.ml and result.single_scan_score is not None


@pytest.mark.parametrize(
    ("days", "stated", "positions", "months", "kept"),
    [
        ((0, 731, 183, 365), (), [0, 2, 3, 1], [0, 6, 12, 24], [0, 1, 2, 3]),
        ((None,) * 4, (24, 6, 12), [0, 2, 3, 1], [0, 6, 12, 24], [0, 1, 2, 3]),
        ((None,) * 3, (), [0, 1, 2], [0, None, None], [0, 1, 2]),
        ((0, 731, None, 365), (), [0, 3, 2, 1], [0, 12, None, 24], [0, 1, 2, 3]),
        ((0, -365, 365), (), [0, 1, 2], [0, None, 12], [0, 2]),
        ((None,) * 3, (365, 12), [0, 1, 2], [0, None, 12], [0, 2]),
    ],
)
def test_times_and_order(head, monkeypatch, days, stated, positions, months, kept):
    done = prepared(head)
    monkeypatch.setattr("mcigui.preprocess.series.preprocess_scan", lambda *_: done)
    monkeypatch.setattr("mcigui.preprocess.series.find_misfits", lambda _: {})
    scans = [mcigui.Scan("t1", head, None if n is None else DAY + timedelta(n)) for n in days]
    series = prepare_series(scans, DEFAULT_BACKEND, stated)
    assert [visit.position for visit in series.visits] == positions
    assert [visit.months and round(visit.months) for visit in series.visits] == months
    assert series.kept == kept
    assert ("visits_sorted" in codes(series)) == (positions != sorted(positions))
    assert ("interval_unknown" in codes(series)) == (months[1:] == [None, None])


@pytest.mark.parametrize(
    ("months", "spoilt", "options", "pair"),
    [
        ((0, 6, 11, 24), (), {}, (0, 2)),
        ((0, 6, 18, 24), (), {}, (0, 2)),
        ((0, 6, 12, 24), (0,), {}, (1, 3)),
        ((0, 6, 12, 24), (2,), {}, (0, 1)),
        ((0, 6, 12, 24), (), {"wanted_months": 24}, (0, 3)),
        ((0, 6, 12, 24), (), {"pair": (1, 2)}, (1, 2)),
        ((0, 6, 12, 24), (1,), {"pair": (0, 1)}, (0, 2)),
        ((0, None, None), (), {}, (0, 1)),
        ((0, 6, 12), (0, 1, 2), {}, (0, 2)),
    ],
)
def test_the_scored_pair(months, spoilt, options, pair):
    visits = [PreparedVisit("t1.nii", n, months=time) for n, time in enumerate(months)]
    measured = [CourseVisit(left_out="noise" if n in spoilt else None) for n in range(len(months))]
    measurement = Measurement(Course(visits=tuple(measured)))
    names = name_visits(PreparedSeries((), visits), GivenVisits([], **options), measurement)
    assert (names.index("baseline"), names.index("followup")) == pair


def by_hand(months=(0, 6, 18, 30)):
    """Its first visit is left out, and each main region loses 2% a year after that."""
    names, times = ("visit_1", "baseline", "followup", "visit_4"), (6, 18, 30)
    measured = [
        CourseVisit(
            levels=dict.fromkeys(REGIONS, Level(log_ratio=math.log(0.98) * time / 12, sd=0.002)),
            withheld={"amygdala": "it is out of view"},
        )
        for time in times
    ]
    course = Course(
        visits=(CourseVisit(left_out="it is no T1"), *measured),
        template_ml=dict.fromkeys(REGIONS, 7),
    ).with_months(months)
    volumes = Volumes(ml={"intracranial": 1450, "hippocampus": 7, "amygdala": 3})
    visits = {
        name: mcigui.VisitResult("t1", b"", {}, volumes=volumes, months=time, header_age=70.5)
        for name, time in zip(names, months, strict=True)
    }
    visits["visit_1"] = mcigui.VisitResult("t2", b"", {}, months=0, left_out="it is no T1")
    return mcigui.Result("s1", visits=visits, course=course, change=course.change(1, 2))


def test_the_tables_give_each_change_and_rate_or_the_reason():
    result = by_hand()
    volumes = result.volumes_frame().set_index(["visit", "region"])
    row = volumes.loc["visit_4", "hippocampus"]
    assert row["change_low"] < row["change_percent"] == pytest.approx(100 * (0.98**2 - 1))
    assert volumes.loc["visit_4", "amygdala"]["note"] == "the change is withheld: it is out of view"
    assert set(volumes.loc["visit_1"]["note"]) == {"the visit is left out: it is no T1"}
    rates = result.rates_frame().set_index("region")
    assert list(rates.loc["brain"])[1:4] == pytest.approx([3, 24, -2])
    assert rates.loc["amygdala"]["note"] == "it is no T1; it is out of view"
    assert all(row[4] is None for row in result.stored().rate_rows(is_rejected=True))

    undated = by_hand((0, None, None, None))
    assert (undated.rate_table(), undated.summary()["brain_rate_percent_per_year"]) == ([], None)
    assert undated.rates_frame()["note"][0] == "the visits' times are unknown"
    assert trajectory_figure(undated).axes[0].get_xlabel() == "Visit"


def test_the_fitted_line_passes_through_a_steady_course():
    trajectory = by_hand().trajectory("brain")
    ends = [(point.months, point.change.percent) for point in trajectory.points[::2]]
    np.testing.assert_allclose([trajectory.line[0], trajectory.line[-1]], ends, atol=1e-9)
    assert by_hand().trajectory("amygdala") is None


def test_the_age_stays_that_at_the_first_visit_when_it_is_left_out():
    for stated in (Demographics(70, "F"), Demographics()):
        result = with_centiles(by_hand(), stated, shipped_norms())
        assert (result.age, result.age_at("baseline"), result.status) == (70, 70.5, "ok")


def test_a_labs_errors_set_every_interval_and_can_be_taken_back():
    result = by_hand()
    wider = with_errors(result, RescanErrors(description="Ours.", factors={"brain": 3}))
    before, after = result.summary(), wider.summary()
    assert after["brain_change_percent"] == before["brain_change_percent"]
    assert all(after[end] < before[end] for end in ("brain_change_low", "brain_rate_low"))
    assert "lab's own rescans" in after["change"]["caution"]
    assert with_errors(wider, None).summary() == before


def test_a_pair_keeps_the_released_format_and_a_visits_name_is_checked(tmp_path):
    result = by_hand()
    visits = {"baseline": result.visits["baseline"]}
    assert replace(result, visits=visits, course=None).summary()["format_version"] == 1
    path = tmp_path / "result.json"
    path.write_bytes(result.stored().encode().replace(b'"visit_4"', b'"last"'))
    with pytest.raises(mcigui.InputError, match="no visit is called 'last'"):
        ResultFile.read(path)


@pytest.mark.parametrize(
    ("followups", "options", "words"),
    [
        (MAX_VISITS, {}, f"limit of {MAX_VISITS}"),
        (2, {"months": 12}, "one for each follow-up"),
        (2, {"months": [6, math.nan]}, "number of months"),
        (2, {"followup_labels": "labels.nii"}, "1 label file"),
        (2, {"errors": "absent.json"}, "no such file"),
    ],
)
def test_options_that_do_not_match_are_refused_at_once(followups, options, words):
    with pytest.raises(mcigui.InputError, match=words):
        mcigui.measure("a.nii", ["b.nii"] * followups, **options)


def test_the_command_takes_months_either_way_and_prints_intervals(monkeypatch):
    calls = []
    monkeypatch.setattr(mcigui, "measure", lambda *_, **given: calls.append(given) or by_hand())
    start = ["measure", "a", "b", "c", "d", "--out", "out", "--months"]
    labels = [word for name in ("-", "c.nii", "-") for word in ("--followup-labels", name)]
    done = CliRunner().invoke(commands, [*start, "6,18", "--months", "30", *labels])
    assert (calls[0]["months"], calls[0]["followup_labels"]) == ([6, 18, 30], [None, "c.nii", None])
    assert by_hand().rate_table()[0][1] in done.output and "left out" in done.output
    assert CliRunner().invoke(commands, [*start, "6,soon"]).exit_code == 2


def test_a_map_too_faint_to_draw_has_no_ranking_and_borrows_none(monkeypatch):
    brain = template.brain()

    def visit(heat, region):
        heatmap = brain.with_data(np.full(brain.data.shape, heat, np.float32))
        regions = (RegionShare(region, "left", 0.4, (0, 0, 0)),)  # as earlier releases saved them
        return mcigui.VisitResult("t1", b"", {}, brain, heatmap, regions)

    visits = {"baseline": visit(0.5, "amygdala"), "followup": visit(0.1, "cerebellum")}
    result = mcigui.Result("s1", visits=visits)
    page = subject_page(result, "report.html").decode()
    assert "amygdala" in page and "too faint" in page and "cerebellum" not in page
    monkeypatch.setattr(mcigui, "score", lambda *_, **given: result)
    printed = CliRunner().invoke(commands, ["score", "a", "b", "--out", "out"]).output
    assert "too faint" in printed and "Share of" not in printed

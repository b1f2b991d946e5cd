"""A result in words, and on one page."""

import re
from base64 import b64encode
from dataclasses import replace

import pytest
from scipy import ndimage

import mcigui
from mcigui.core.findings import Finding
from mcigui.report import study, summary
from mcigui.report.maps import CHANGE, map_picture
from mcigui.report.person_curves import visits_on_curves
from mcigui.report.subject import subject_page
from mcigui.report.summary import Rate
from mcigui.results.withheld import RIM_VOXELS, shown_change


@pytest.fixture(scope="module")
def result(pair):
    return mcigui.score(*pair, months=12, age=70, sex="F", subject="a $name$")


@pytest.mark.parametrize(
    ("rate", "words"),
    [
        (Rate(-4.5, (-5.5, -3.5)), "shrank by 4.5% a year, which is faster than the published"),
        (Rate(-2.0, (-3.0, -1.0)), "shrank by 2.0% a year, which is within error of the published"),
        (Rate(-0.6, (-1.0, -0.2)), "shrank by 0.6% a year, which is slower than the published"),
        (Rate(-0.6, (-1.5, 0.3)), "changed by -0.6% a year (-1.5 to +0.3), which cannot be told"),
        (Rate(1.2, (0.3, 2.1)), "grew by 1.2% a year."),
        (Rate(-4.5, None), "shrank by 4.5% a year."),
    ],
)
def test_the_sentence_claims_only_what_the_interval_shows(monkeypatch, rate, words):
    monkeypatch.setattr(summary, "yearly_rates", lambda _: {"hippocampus": rate})
    assert summary.what_it_shows(mcigui.Result("s")).startswith(f"The hippocampi {words}")


def test_the_pdf_is_one_page_of_text_however_much_there_is_to_say(result, tmp_path):
    assert summary.person_line(result) == "Woman aged 70 · 2 visits, 12 months apart"
    warnings = tuple(Finding("warning", "long", f"Warning {n}. " * 20) for n in range(40))
    failed = mcigui.Result("s", result.card, (Finding("failed", "unreadable", "It is damaged."),))
    for shown in (result, replace(result, findings=warnings), failed):
        mcigui.save_report(shown, path := tmp_path / "report.pdf", overwrite=True)
        assert len(re.findall(rb"/Type /Page\b", pdf := path.read_bytes())) == 1
        assert b"/FontFile2" in pdf and b"/Type3" not in pdf


def test_a_studys_report_has_each_groups_medians():
    rows = [
        mcigui.ResultRow(
            f"s{n}", "", "ok", score=n / 10, age=70 + n, covariates={"group": "AB"[n % 2]}
        )
        for n in range(6)
    ]
    assert study._groups(rows)[1] == (
        "B",
        "3",
        "73 (72 to 74)",
        "",
        "",
        "",
        "",
        "0.30 (0.20 to 0.40)",
    )
    assert not study._groups(rows[::2])


def test_each_plot_comes_as_a_figure(result):
    rows = mcigui.plot_result(result, "rates").axes
    assert f"{result.course.rate('hippocampus').percent:+.1f}%" in rows[0].get_title("right")
    assert len(mcigui.plot_result(result, "trajectory").axes) > 3
    with pytest.raises(mcigui.InputError, match="would need the age and the sex"):
        mcigui.plot_result(replace(result, age=None), "centiles")


def test_the_sentence_names_its_visit_and_says_what_is_withheld(result):
    assert "head size at follow-up, and" in summary.what_it_shows(result)
    left_out = replace(result.visits["followup"], left_out="it moved")
    series = replace(result, visits=result.visits | {"visit3": left_out})
    assert summary.what_it_shows(series) == summary.what_it_shows(result)

    figures = {name: f for name, f in result.change.figures.items() if name != "hippocampus"}
    update = {"figures": figures, "withheld": {"hippocampus": "it is blurred"}}
    withheld = replace(result, course=None, change=result.change.model_copy(update=update))
    assert summary.what_it_shows(withheld).endswith("and the change is withheld.")
    assert len(visits_on_curves(series)) == len(visits_on_curves(result)) == 2


@pytest.mark.parametrize("region", ["hippocampus", "brain"])
def test_the_reports_map_gives_no_withheld_change_away(result, region):
    reasons = {name: "it is blurred" for name in result.change.figures if region in name}
    figures = {name: f for name, f in result.change.figures.items() if name not in reasons}
    change = result.change.model_copy(update={"figures": figures, "withheld": reasons})
    result = replace(result, change_map=result.change_map.with_data(result.change_map.data * 0 - 8))
    withheld = replace(result, course=None, change=change)
    page, (shown, blank) = subject_page(withheld, "a.html"), shown_change(withheld)
    assert b64encode(picture_of(result, result.change_map)) not in page
    if region == "brain":
        assert shown is None and b'alt="Change of volume' not in page
    else:
        inner = ndimage.binary_erosion(blank, iterations=RIM_VOXELS)
        assert 4 < inner.sum() * 0.008 < 14  # ml
        assert not shown.data[blank].any() and result.change_map.data[blank].any()
        assert b64encode(picture_of(result, shown)) in page


def picture_of(result, change):
    return map_picture(result.visits["baseline"].aligned, change, CHANGE)


@pytest.mark.filterwarnings("error:Glyph")
def test_letters_that_the_font_lacks_still_tell_subjects_apart():
    assert subject_page(mcigui.Result("甲1"), "a.pdf") != subject_page(
        mcigui.Result("乙1"), "a.pdf"
    )


def test_a_renamed_result_sets_the_earlier_files_aside(result, tmp_path):
    mcigui.save_result(result, tmp_path)
    exported = [path.name for path in mcigui.save_native_maps(result, tmp_path)]
    mcigui.save_result(replace(result, subject="sub-07"), tmp_path, overwrite=True)
    assert mcigui.load_result(tmp_path).subject == "sub-07"
    assert exported and all(list(tmp_path.rglob(name)) for name in exported)

"""A validation report's page."""

from collections.abc import Mapping
from importlib.metadata import version

import numpy as np

from mcigui.core.options import DISCLAIMER
from mcigui.models.clinical.card import SIMULATED_NOTE
from mcigui.report.pages import render_page
from mcigui.results.validation import (
    PAGE,
    Text,
    ValidationReport,
    differences_text,
    groups_text,
    models_text,
)
from mcigui.stats.validation import BASELINE, RESAMPLES

# For a precise estimate of performance (Collins, Ogundimu and Altman 2016, Stat Med 35:214).
ADVISED_EVENTS = 100
FOR_THE_AUTHORS = (
    "1 to 4 (title, abstract, background and objectives), 5b and 6 (dates, setting, eligibility "
    "and treatments), 8b, 8c and 9c (assessors and blinding), 10 (why this sample size), 16 and "
    "20c (how the test's people differ from the training's), 17 to 19 (ethics, open science and "
    "patients' involvement), and 25 to 27 (discussion)."
)


def validation_page(report: ValidationReport, pictures: Mapping[str, bytes]) -> bytes:
    at_threshold = models_text(report.results, ("sensitivity", "specificity", "ppv", "npv"))
    thresholds = [f"{result.threshold:.2f}" for result in report.results]
    return render_page(
        PAGE,
        "validation.html",
        title=report.methods.title,
        report=report,
        caution=SIMULATED_NOTE if report.methods.simulated else "",
        people=_people(report),
        overall=models_text(
            report.results,
            ("auc", "c_index", "brier", "calibration_slope", "observed_over_expected"),
        ),
        at_threshold=(
            (*at_threshold[0], "threshold"),
            [(*row, at) for row, at in zip(at_threshold[1], thresholds, strict=True)],
        ),
        differences=differences_text(report.differences),
        subgroups=groups_text(report.subgroups),
        sites_left_out=groups_text(report.sites_left_out),
        pictures=pictures,
        tripod=_tripod(report),
        for_the_authors=FOR_THE_AUTHORS,
        methods=_measures(report),
        disclaimer=DISCLAIMER,
    )


def _people(report: ValidationReport) -> str:
    people = report.predictions.people
    count, positives = len(np.unique(people.numbers)), int(people.positive.sum())
    rows = f" in {len(people.numbers)} rows" if len(people.numbers) > count else ""
    sentences = [f"{count} people{rows}, of whom {positives} were positive."]
    if np.ptp(people.weights):
        sentences.append(f"Allowing for dropout, that is {people.rate:.0%}.")
    if len(ages := people.ages[~np.isnan(people.ages)]) > 1:
        sentences.append(f"Their mean age was {ages.mean():.1f} (SD {ages.std(ddof=1):.1f}).")
    if people.months is not None:
        sentences.append(
            "The median time to conversion, death or last contact was "
            f"{np.median(people.months):.0f} months."
        )
    if positives < ADVISED_EVENTS:
        sentences.append(
            f"About {ADVISED_EVENTS} positive people are advised for a test, so these figures are "
            "imprecise."
        )
    return " ".join(sentences)


def _measures(report: ValidationReport) -> str:
    people = report.predictions.people
    sentences = [
        f"Intervals are 95% percentile intervals from {RESAMPLES:,} resamples of whole people. "
        "Every model has the same resamples, so the differences are paired. They do not cover the "
        "variation that training on other people would bring.",
        "The calibration slope is that of a logistic regression on the predicted log odds; it and "
        "the ratio of observed to expected are 1 for a calibrated model. Decision curves are by "
        "Vickers and Elkin (2006).",
    ]
    if np.ptp(people.weights):
        sentences.append("People are weighted by the inverse of their chance of being followed.")
    if people.months is not None:
        sentences.append(
            "The C-index is Harrell's, with an interval from each person's influence. The AUC at a "
            "time compares those who had converted by then with those known not to have."
        )
    if BASELINE in report.predictions.models:
        sentences.append(
            "The baseline of age and sex is cross-validated like the model where they are among a "
            "survival model's predictors. Otherwise it is a logistic regression fitted to these "
            "very people, which favours it slightly."
        )
    else:
        sentences.append("There is no baseline of age and sex, since neither is known to vary.")
    return " ".join(sentences)


def _tripod(report: ValidationReport) -> Text:
    methods = report.methods
    sites = "No model was trained with a site left out."
    if report.sites_left_out:
        sites = "Sites were left out in turn, and scored by a model trained and tuned on the rest."
    items = (
        ("5a", "Data", methods.source),
        ("8a", "Outcome", methods.outcome),
        ("9a, 9b", "Predictors", methods.predictors),
        ("11", "Missing data", methods.missing_values),
        ("12a", "Use of the data", methods.partition),
        ("7, 12b, 12c", "Preparation and model building", methods.building),
        ("12d, 23b", "Sites", sites),
        ("12e", "Measures", "See Methods, below."),
        ("12f, 24", "Updating", "The model was not updated for these people."),
        ("12g, 22", "Specification", methods.specification),
        ("13", "Class imbalance", "No class was resampled."),
        (
            "14",
            "Fairness",
            "Nothing was adjusted. Results are by sex and age, where those are known.",
        ),
        ("15", "Output", methods.output),
        ("18f", "Code", f"mcigui {version('mcigui')}."),
        ("20a, 20b", "Participants", f"{_people(report)} Notes, above, has who was left out."),
        ("21", "Training people", methods.training_people),
        ("23a", "Performance", "The tables above, and performance.csv."),
    )
    return ("item", "topic", "in this study"), list(items)

"""A simulated table, drawn from the means and SDs in the paper's Table 1."""

import numpy as np

from mcigui.models.clinical.presets import PAPER
from mcigui.models.clinical.source import SIMULATED

HEADINGS = ("subject", "diagnosis", "conversion", *(known.heading for known in PAPER), SIMULATED)
# The sizes are the paper's. It describes no one with MCI, so where they lie from CN (0) to AD (1),
# as a mean and an SD, is our invention.
GROUPS = (
    ("CN", "", 197, 0.0, 0.0),
    ("AD", "", 75, 1.0, 0.0),
    ("MCI", "sMCI", 34, 0.35, 0.15),
    ("MCI", "pMCI", 27, 0.55, 0.15),
)
RESULT_HEADINGS = (
    *("subject", "status", "score", "score_kind", "hippocampus_change_percent_per_year"),
    SIMULATED,
)
HIPPOCAMPAL_LOSS = {"CN": 1.73, "sMCI": 2.55, "pMCI": 3.69, "AD": 3.5}  # % a year; Jack 2000
INVENTED_SD = 1.5


def example_rows(seed: int = 0, times: int = 1) -> list[list[object]]:
    """Each predictor is drawn alone, since the paper gives no correlations.

    That separates AD from CN more cleanly than real scores do.
    """
    rng = np.random.default_rng(seed)
    normal = np.array([known.normal for known in PAPER])
    gap = np.array([known.alzheimers for known in PAPER]) - normal
    highest = [known.valid[1] if known.valid else np.inf for known in PAPER]
    rows: list[list[object]] = []
    for diagnosis, conversion, count, centre, spread in GROUPS:
        for severity in rng.normal(centre, spread, count * times).clip(0, 1):
            mean, sd = (normal + severity * gap).T
            *scores, _ = rng.normal(mean, sd).round().clip(0, highest).astype(int).tolist()
            infarction = "Yes" if rng.random() < mean[-1] else "No"
            rows.append(
                [f"SIM-{len(rows) + 1:03}", diagnosis, conversion, *scores, infarction, "yes"]
            )
    return rows


def example_results(rows: list[list[object]]) -> list[list[object]]:
    """In the shape of a batch's results, for trying the join. No scan is behind them."""
    rng = np.random.default_rng(1)
    results: list[list[object]] = []
    for subject, diagnosis, conversion, *_ in rows:
        usual = HIPPOCAMPAL_LOSS[str(conversion or diagnosis)]
        score = 1 / (1 + np.exp(2.7 - rng.normal(usual, INVENTED_SD)))
        change = -rng.normal(usual, INVENTED_SD)
        results.append([subject, "ok", round(score, 2), "atrophy_pattern", round(change, 2), "yes"])
    return results

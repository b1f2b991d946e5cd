"""Survival models on simulated tables and on PAQUID: `python -m benchmarks.survival`."""

import numpy as np

import mcigui
from benchmarks.common import DATA, show, timed
from tests.invented_courses import survival_table

PEOPLE, TABLES, CURVES = 500, 20, 20


def one_table(seed: int, death: float, is_death_given: bool) -> list[float]:
    table, _ = survival_table(PEOPLE, seed, death)
    if not is_death_given:
        table["event"] %= 2
    model = mcigui.train_survival(table, "time", "event", horizon_years=3)
    unseen, truth = survival_table(1000, 1000 + seed, death)
    risks = np.array(mcigui.score_clinical(unseen, model).column("score"))
    step, covered = model.horizon_step, []
    for n in range(CURVES):
        curve = mcigui.risk_curve(model, unseen.iloc[n][[p.name for p in model.predictors]])
        covered.append(curve.low[step] < truth[n] < curve.high[step])
    errors = np.abs(risks - truth).mean()
    return [truth.mean(), risks.mean(), errors, np.mean(covered), model.c_index.value]


def shuffled(seed: int) -> float:
    table, _ = survival_table(PEOPLE, seed)
    table[["time", "event"]] = table[["time", "event"]].sample(frac=1, random_state=seed).to_numpy()
    return mcigui.train_survival(table, "time", "event", horizon_years=3).c_index.value


if __name__ == "__main__":
    rows = []
    for name, case in (
        ("dropout", (0, True)),
        ("dropout and death", (0.08, True)),
        ("death taken for dropout", (0.08, False)),
    ):
        means = np.mean([one_table(seed, *case) for seed in range(TABLES)], axis=0)
        rows.append([name, *(f"{mean:.3f}" for mean in means)])
    show(["", "true risk", "predicted", "a person's error", "covered", "C-index"], rows)
    print(f"Shuffled outcomes: C-index {np.mean(list(map(shuffled, range(TABLES)))):.3f}")
    large, _ = survival_table(2000, 0, 0.08)
    seconds = timed(lambda: mcigui.train_survival(large, "time", "event", horizon_years=3))
    print("2,000 people: {:.0f} s, {:.0f} CPU s".format(*seconds))
    print(mcigui.train_survival(DATA / "tables/paquid.csv", "agedem", "dem", horizon_years=10))

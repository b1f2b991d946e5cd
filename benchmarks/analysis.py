"""The statistics of `mcigui analyse`: `python -m benchmarks.analysis PART [FOLDER]`.

error_rates and map_errors use simulated numbers. scans simulates a study from IXI's people,
and ageing uses their real scans; both keep their batch in FOLDER, and resume it.
speed uses simulated tables, and takes the FOLDER of scans.
"""

import json
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import mcigui
from benchmarks.common import DATA, cpu_name, in_own_process, ixi_ages, peak_mb, show, timed
from mcigui.core.progress import silent
from mcigui.results import rate_rows
from mcigui.stats.comparison import compare_rates
from mcigui.stats.permutation import permutation_test
from mcigui.workflows.analysis import regional, scanners
from mcigui.workflows.analysis.measurements import read_measurements
from mcigui.workflows.analysis.roster import read_roster
from mcigui.workflows.analysis.sample import choose_sample
from mcigui.workflows.analysis.terms import make_terms
from tests.invented_studies import Invented

STUDIES = 1000
SMALLER_ML, FASTER = 0.5, 1.5
SCENARIOS = {
    "30 and 30 people, 3 visits": Invented(),
    "with 4 sites": Invented(sites=4),
    "with dropout, 5 visits": Invented(visits=5, dropout=0.15),
    "with sites, dropout and changes of scanner": Invented(
        60, 60, 4, sites=4, dropout=0.15, scanner_step=1.5
    ),
    "10 and 10 people, 2 visits": Invented(10, 10, 2),
    "60 and 15 people, who vary twice as much": Invented(60, 15, patients_spread=2),
}


def prepared(folder: Path):
    measured = read_measurements(folder)
    roster = read_roster(folder, folder / "scanners.csv", measured.subjects)
    sample = choose_sample(roster, measured, "group", None, None, None)
    return sample, make_terms(
        sample, scanners.from_table(sample.measured, roster.joined, "scanner")
    )


def one_study(study: Invented, seed: int) -> list[list[float]]:
    """For volume and rate: the interval, and the p of a plain t test on people's own figures."""
    with tempfile.TemporaryDirectory() as name:
        study.write(Path(name), ["hippocampus"], seed)
        sample, terms = prepared(Path(name))
    volumes, rows = sample.measured.volume_ml, []
    fits = regional.compare_regions(sample, terms, volumes, ["hippocampus"], silent)
    own = volumes[sample.measured.is_baseline, 1], fits["rate", "hippocampus"].adjusted
    for found, values in zip(fits.values(), own, strict=True):
        groups = (values[terms.rates.compared == group] for group in (0, 1))
        plain = stats.ttest_ind(*groups, nan_policy="omit").pvalue
        rows.append([found.effects[1].low, found.effects[1].high, found.effects[1].p, plain])
    return rows


def error_rates() -> None:
    rows = []
    with ProcessPoolExecutor() as pool:
        for name, study in SCENARIOS.items():
            real = replace(study, smaller_ml=SMALLER_ML, faster=FASTER)
            null, effect = (
                np.array(list(pool.map(partial(one_study, s), range(n, n + STUDIES), chunksize=50)))
                for s, n in ((study, 0), (real, STUDIES))
            )
            truth = -np.array([SMALLER_ML, FASTER])
            is_covered = (effect[..., 0] < truth) & (truth < effect[..., 1])
            shares = null[..., 2] < 0.05, is_covered, null[..., 3] < 0.05
            rows.append([name, *("{:.1%}; {:.1%}".format(*share.mean(0)) for share in shares)])
            print(rows[-1], file=sys.stderr, flush=True)
    show(["volume; rate", "false positives", "intervals cover", "plain t test's false"], rows)


def one_map(patients: int, spread: float, is_skewed: bool, seed: int) -> list[bool]:
    """Whether any of 500 independent voxels is significant: by our test, and by nilearn's alone."""
    from nilearn.mass_univariate import permuted_ols

    rng, is_ill = np.random.default_rng(seed), (np.arange(60) < patients) * 1.0
    noise = rng.exponential(size=(60, 500)) - 1 if is_skewed else rng.normal(size=(60, 500))
    values, age = noise * np.where(is_ill, spread, 1)[:, None], rng.normal(size=(60, 1))
    alone = permuted_ols(is_ill[:, None], values, age, n_perm=199, random_state=seed)
    ours = permutation_test(values, is_ill, age, 399).p.min()
    return [ours <= 0.05, 10 ** -alone["logp_max_t"].max() <= 0.0501]


def map_errors() -> None:
    rows = []
    for case in ((30, 1, False), (15, 1, True), (15, 1.5, False), (15, 2, False), (15, 1.5, True)):
        with ProcessPoolExecutor() as pool:
            found = np.mean(list(pool.map(partial(one_map, *case), range(300), chunksize=50)), 0)
        rows.append([*case, *map("{:.1%}".format, found)])
    show(["patients of 60", "their SD", "skewed", "family-wise error", "nilearn alone"], rows)


def timed_analysis(folder: str, harmonise: str) -> None:
    options = {"table": Path(folder, "scanners.csv"), "harmonise": harmonise == "True"}
    found = mcigui.analyse(folder, "group", Path(folder, "out"), maps=False, **options)
    print(json.dumps([found.effects["p"].count().item(), peak_mb()]))


def write_records(real: Path, folder: Path, subjects) -> None:
    """Everyone gets a real result.json, with its last visit repeated to make five."""
    saved = json.loads((real / "sub-02/result.json").read_text())
    saved["visits"] |= dict.fromkeys(["visit_4", "visit_5"], saved["visits"]["visit_3"])
    saved["course"]["visits"] += saved["course"]["visits"][-1:] * 2
    content = json.dumps(saved, indent=2)
    for subject in subjects:
        (folder / subject).mkdir()
        (folder / subject / "result.json").write_text(content)
    settings = json.loads((real / "batch.json").read_text()) | {"subjects": list(subjects)}
    (folder / "batch.json").write_text(json.dumps(settings))


def speed(folder: str) -> None:
    """2,000 people with five visits, in a new process; and one region beside statsmodels."""
    from statsmodels.formula.api import mixedlm

    rows = []
    for sites, harmonise in ((4, False), (4, True), (60, False)):
        with tempfile.TemporaryDirectory() as name:
            study = Invented(1000, 1000, 5, faster=1, sites=sites, scanner_step=1)
            people = study.write(Path(name), rate_rows.REGIONS)
            write_records(Path(folder, "batch"), Path(name), people["subject"])
            start = time.perf_counter()
            models, memory = in_own_process("analysis", "timed_analysis", name, harmonise)
            rows.append([sites, harmonise, models, f"{time.perf_counter() - start:.0f}", memory])
            if len(rows) == 1:
                sample, terms = prepared(Path(name))
                long = pd.read_csv(Path(name, "out/long.csv")).query("region == 'hippocampus'")
    print(cpu_name())
    show(["sites", "ComBat", "models", "seconds", "peak MB"], rows)
    logs = sample.measured.log_volumes()[:, sample.measured.regions.index("hippocampus")]
    formula = "log_volume ~ years * (group + age + sex + C(site)) + scanner"
    warnings.simplefilter("ignore")
    theirs = timed(mixedlm(formula, long, groups="subject", re_formula="~years").fit)[0]
    ours = timed(partial(compare_rates, logs, terms.visits, terms.rates))[0]
    print(f"One region: statsmodels {theirs:.1f} s, ours {ours:.3f} s ({theirs / ours:.0f} x)")


def scans(folder: str, count: int = 24) -> None:
    """Everyone has their own rates, planted by a simulator that is not the product's."""
    from benchmarks import known_change
    from mcigui.io.scans.nifti import write_volume
    from mcigui.runtime.parallel import each
    from mcigui.simulation.atrophy import Change
    from mcigui.simulation.rescan import Scanner, rescan
    from scripts.labeller.people import split_people

    people = [p for p in split_people(DATA / "ixi").test if p.age_years > 50][:count]
    means = {"stable": (-0.5, 3, -1.4), "converter": (-1.4, 8, -3.7)}
    root, sexes = Path(folder), pd.read_csv(DATA / "ixi/participants.csv", index_col=0)["sex"]

    def plant(number: int) -> dict:
        person, rng = people[number], np.random.default_rng(number)
        group = list(means)[number % 2]
        brain, ventricles, hippocampus = rng.normal(means[group], (0.4, 2, 1))
        head, regions = known_change.labelled(person.name)
        simulator = known_change.by_labels(head, regions, rng)
        subject, logs = f"sub-{number + 1:02}", []
        for years in range(3):
            change = Change(brain, ventricles, hippocampus, hippocampus).over(years)
            back = simulator.displacement_mm(change)
            planted = known_change.true_change(head, regions, back)
            logs.append([np.log1p(planted[name] / 100) for name in known_change.REGIONS])
            session = f"ses-M{12 * years:03}"
            path = root / "bids" / subject / session / f"anat/{subject}_{session}_T1w.nii.gz"
            if not path.exists():
                write_volume(path, rescan(head, rng, Scanner(), back), standard_space=False)
        rates = 100 * np.expm1(np.polyfit(range(3), logs, 1)[0])
        row = {"participant_id": subject, "group": group, "age": person.age_years}
        return (
            row | {"sex": sexes[person.name]} | dict(zip(known_change.REGIONS, rates, strict=True))
        )

    truth = pd.DataFrame(each(plant, range(len(people))))
    truth.iloc[:, :4].to_csv(root / "bids/participants.tsv", sep="\t", index=False)
    print(mcigui.batch(root / "bids", root / "batch"))
    found = mcigui.analyse(root / "batch", "group", root / "analysis", adjust=[])
    rates, rows = found.effects.query("measure == 'rate'").set_index("region"), []
    for region in known_change.REGIONS:
        planted = truth.groupby("group")[region].mean()
        effect = "{estimate:.2f} ({low:.2f} to {high:.2f})".format(**rates.loc[region])
        rows.append([region, f"{planted['converter'] - planted['stable']:.2f}", effect])
    print(*found.notes, sep="\n")
    show([f"{len(people)} people, % a year", "planted difference", "found"], rows)


def ageing(folder: str) -> None:
    people = pd.read_csv(DATA / "ixi/participants.csv").assign(baseline=list(ixi_ages()))
    print(mcigui.batch(people, Path(folder, "batch")))
    found = mcigui.analyse(Path(folder, "batch"), "age", Path(folder, "analysis"))
    print(found)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])

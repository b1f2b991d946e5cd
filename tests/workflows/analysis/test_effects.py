"""What `analyse` finds in invented studies, and what it writes."""

import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control
from statsmodels.formula.api import ols

import mcigui
from tests.helpers import run_cli
from tests.invented_studies import Invented


def effect(found, measure, region="hippocampus"):
    return found.effects.set_index(["region", "measure"]).loc[region, measure]


def test_the_command_writes_all_that_a_paper_needs(batch, people, tmp_path):
    names = {"stable": "=CN $a$", "converter": "<b>AD</b>"}
    people.replace(names).to_csv(table := tmp_path / "table.csv", index=False, sep=";")
    out = tmp_path / "paper"
    options = "--reference", "=cn $A$", "--adjust", "age,sex", "--table", table, "--out", out
    done = run_cli("analyse", batch, "--by", "group", *options)
    assert done.returncode == 0, done.stderr
    assert "difference from =CN $a$" in done.stdout
    effects = pd.read_csv(out / "effects.csv")
    assert list(effects)[:8] == ["region", "measure", "group", "estimate", "low", "high", "p", "q"]
    truth = effects["measure"].map({"volume": -0.8, "rate": -2})
    assert len(effects) == 4 and ((effects["low"] < truth) & (truth < effects["high"])).all()
    assert 0 < effects["p"].min() < 1e-7
    assert set(effects["reference"]) == {"'=CN $a$"}
    assert "<b>AD" not in (out / "analysis.html").read_text()
    for name in ("forest", "volumes", "rates", "trajectories"):
        texts = [
            "".join(t.itertext()) for t in ElementTree.parse(out / f"figures/{name}.svg").iter()
        ]
        assert "Hippocampi" in texts and "<b>AD</b>" in texts
        pdf = (out / f"figures/{name}.pdf").read_bytes()
        assert b"/FontFile2" in pdf and b"/Type3" not in pdf and b"/Subtype /Image" not in pdf

    long = pd.read_csv(out / "long.csv")
    assert len(long) == 60 * 3 * 2
    assert all(re.fullmatch(r"[a-z][a-z0-9_]*", name) for name in long)
    assert set(long["sex"]) == {"female", "male"}
    dictionary = pd.read_csv(out / "dictionary.csv").query("table == 'long.csv'")
    assert list(dictionary["column"]) == list(long)
    baselines = long.query("years == 0 and region == 'hippocampus'")
    fit = ols("volume_ml ~ group + intracranial_ml + age + sex + C(site)", baselines).fit()
    assert fit.params.filter(like="group").item() == pytest.approx(effects["estimate"][0], rel=1e-5)


def test_q_is_over_the_regions_of_one_measure_and_group(batch, analyse):
    people = Invented(40, 20).write(batch, [f"region_{n}" for n in range(8)])
    people.loc[:14, "group"] = "Control"
    found = analyse(table=people)
    assert found.groups == ["Control", "converter", "stable"]
    families = found.effects.groupby(["measure", "group"])
    assert len(families) == 4
    for _, family in families:
        assert list(family["q"]) == pytest.approx(false_discovery_control(family["p"]))
    assert set(found.effects.query("group == 'stable'")["n"]) == {25}
    assert len(analyse(regions=["Region 3"]).effects) == 2


def test_a_number_is_a_slope(batch, tmp_path):
    Invented(150, 150).write(batch)
    found = mcigui.analyse(batch, "AGE", tmp_path / "age", adjust=["sex"])
    assert found.groups == [] and found.figures == ["forest", "volumes", "rates", "trajectories"]
    for measure in ("volume", "rate"):
        assert effect(found, measure)["low"] < -0.04 < effect(found, measure)["high"] < 0


def test_a_few_codes_are_groups(people, analyse):
    coded = people.assign(group=np.where(people["group"] == "stable", 0, 0.5))
    assert analyse(table=coded).groups == ["0", "0.5"]
    assert analyse(table=coded, reference=0.5).groups == ["0.5", "0"]


def test_sites_and_changes_of_scanner_are_not_taken_for_disease(batch, analyse):
    Invented(400, 400, sites=4, scanner_step=-3).write(batch, seed=2)
    table = batch / "scanners.csv"
    adjusted, blind = analyse(table=table), analyse(table=table, site="none", scanner="none")
    assert adjusted.effects["p"].min() > 0.05 > 0.001 > effect(blind, "rate")["p"]
    assert "changed scanner, which was modelled as a step" in adjusted.methods
    assert "site (4 levels)" in adjusted.methods and "site (" not in blind.methods
    assert "No adjustment was made for site or scanner" in blind.methods


def test_combat_removes_the_sites_and_keeps_the_groups(batch, analyse):
    Invented(100, 100, smaller_ml=0.8, sites=3).write(batch, ["hippocampus", "brain", "a", "b"])
    found = analyse(harmonise=True)
    assert effect(found, "volume")["low"] < -0.8 < effect(found, "volume")["high"]
    assert "ComBat" in found.methods
    long = pd.read_csv(found.folder / "long.csv")

    def spread_of_sites(column):
        formula = f"{column} ~ years + group + intracranial_ml + age + C(site)"
        fits = (ols(formula, rows).fit() for _, rows in long.groupby("region"))
        return max(fit.params.filter(like="site").abs().max() for fit in fits)

    assert spread_of_sites("harmonised_ml") < 0.05 < 0.3 < spread_of_sites("volume_ml")
    assert "ComBat" not in analyse().methods


def test_one_visit_each_gives_only_volumes_and_pairs_fall_back_in_the_open(batch, analyse):
    Invented(visits=1).write(batch)
    found = analyse()
    assert set(found.effects["measure"]) == {"volume"} and "mixed" not in found.methods
    Invented(visits=2).write(batch)
    found = analyse()
    assert effect(found, "rate")["model"] == "random intercept"
    assert "fell back to a random intercept, since too few people have a third visit" in str(found)
    assert "with a random intercept for each person" in found.methods


def test_volumes_alone_give_rates_as_for_freesurfer(batch, people, analyse):
    volumes = pd.read_csv(batch / "volumes.csv").assign(change_percent=None)
    volumes["visit"] = volumes["months"].map("ses-{:.0f}".format)
    volumes.sample(frac=1, random_state=0).to_csv(batch / "volumes.csv", index=False)
    (batch / "results.csv").unlink()
    found = analyse(table=people)
    assert effect(found, "rate")["low"] < -2 < effect(found, "rate")["high"] < 0
    assert "as labelled at each visit" in found.methods


def test_another_analysis_is_kept_and_a_stale_file_goes(people, analyse, tmp_path, monkeypatch):
    first = analyse()
    before = (first.folder / "effects.csv").read_bytes()
    with pytest.raises(mcigui.WouldOverwrite, match="another analysis"):
        analyse("age")

    def cancel(stage, fraction):
        if "region" in stage:
            raise mcigui.Cancelled

    with pytest.raises(mcigui.Cancelled):
        analyse(adjust=[], progress=cancel)
    assert (first.folder / "effects.csv").read_bytes() == before
    figures = {"forest": {"png": b""}, "rates": {"png": b""}}
    with monkeypatch.context() as patch:
        patch.setattr("mcigui.workflows.analysis.analyse.draw_figures", lambda *_: figures)
        analyse()
    analyse("age", overwrite=True)
    assert [path.name for path in (first.folder / "figures").iterdir()] == ["forest.png"]


def test_a_scanners_step_is_in_no_effect_size_and_no_trial(batch, analyse):
    found = []
    for step in (1e-9, 4):
        Invented(faster=2, visits=4, scanner_step=step).write(batch)
        found.append(analyse(table=batch / "scanners.csv"))
    for table in ("effects", "sample_sizes"):
        without, with_step = (getattr(analysis, table) for analysis in found)
        pd.testing.assert_frame_equal(without, with_step, rtol=0.01)


def test_an_upgrade_for_all_is_noted_and_one_for_a_group_is_refused(batch, analyse):
    people = Invented(faster=2, visits=2).write(batch)
    plain, visits = analyse(), pd.read_csv(batch / "scanners.csv")
    found = analyse(table=visits.assign(scanner=visits["months"] > 0))
    assert "include the scanners' step" in str(found)
    rates = (effect(analysis, "rate")["reference_mean"] for analysis in (plain, found))
    assert next(rates) == pytest.approx(next(rates), abs=0.1)
    is_ill = visits["subject"].isin(people.query("group == 'converter'")["subject"])
    with pytest.raises(mcigui.InputError, match="change of scanner and of group cannot be told"):
        analyse(table=visits.assign(scanner=is_ill & (visits["months"] > 0)))

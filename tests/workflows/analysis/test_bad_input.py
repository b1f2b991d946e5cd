"""Every problem is named, and nobody is dropped in silence."""

import numpy as np
import pandas as pd
import pytest

import mcigui


def test_everyone_who_is_lost_is_named_and_counted_by_group(batch, people, analyse):
    results = people.assign(status="ok", verdict="")
    results.loc[0, "status"], results.loc[[1, 58], "verdict"] = "failed", "rejected"
    results.to_csv(batch / "results.csv", index=False)
    volumes = pd.read_csv(batch / "volumes.csv")
    volumes.loc[volumes["subject"] == "s59", "volume_ml"] = 1e6  # it would show, if it counted
    volumes.loc[volumes.eval("subject == 's40' and region == 'brain'"), "change_percent"] = None
    volumes.loc[volumes.eval("subject == 's41' and region == 'intracranial'"), "volume_ml"] = None
    volumes.query("subject != 's42' or months == 0").to_csv(batch / "volumes.csv", index=False)
    table = people.drop(index=2).assign(subject=lambda rows: "sub-" + rows["subject"].str.upper())
    table.loc[3, "group"], table.loc[4, "group"], table.loc[5, "age"] = "n/a", "FTD", None

    found = analyse(table=table)
    assert dict(found.left_out[["subject", "stage"]].to_numpy()) == {
        "s1": "Failed their checks",
        "s2": "Rejected on review",
        "s59": "Rejected on review",
        "s3": "Missing from the table",
        "s4": "Without a value to compare",
        "s5": "In a group of one",
        "s6": "Without a covariate",
        "s40": "With a rate withheld",
        "s41": "Without an intracranial volume, and so in no volume's model",
        "s42": "Without a follow-up after 6 months, and so without rates",
    }
    assert all(subject in str(found) for subject in found.left_out["subject"])
    assert "FTD is a group of one" in str(found)
    flow = found.flow.set_index("stage")
    assert flow.loc["In the study"].to_dict() == {
        "stable": 27,
        "converter": 30,
        "FTD": 1,
        "group unknown": 2,
        "all": 60,
    }
    assert flow.loc["Rejected on review", ["stable", "converter"]].tolist() == [1, 1]
    assert flow.iloc[0].equals(flow.loc[:"Analysed"].iloc[1:].sum().rename("In the study"))
    assert found.effects["n"].tolist() == [28, 28, 28, 27]
    assert found.effects["estimate"].abs().max() < 3
    assert found.demographics.iloc[0].tolist() == ["people", "24", "29", "53", ""]


def is_ill(people):
    return people["group"] == "converter"


@pytest.mark.parametrize(
    ("edit", "options", "message"),
    [
        (lambda p: pd.concat([p, p[4:5]]), {}, "line 62: subject s5 is a duplicate of .* line 6"),
        (lambda p: p.assign(subject="x" + p["subject"]), {}, "none of the study's subjects"),
        (lambda p: p.drop(columns="subject"), {}, "no column 'subject'"),
        (lambda p: p.assign(group=["a"] + ["b"] * 59), {}, "only b is left.*a is a group of one"),
        (lambda p: p.assign(x=3), {"adjust": ["x"]}, "x is constant"),
        (lambda p: p.assign(x=p["age"] / 3), {"adjust": ["age", "x"]}, "x is collinear with age"),
        (lambda p: p.assign(x=is_ill(p)), {"adjust": ["x"]}, "x is collinear with group"),
        (lambda p: p.assign(x=p["site"] * 2), {"adjust": ["x"]}, "collinear with the site"),
        (lambda p: p.assign(x=p["subject"]), {"adjust": ["x"]}, "too few to adjust for x"),
        (lambda p: p.assign(site=is_ill(p)), {}, "site and of group cannot be told apart"),
        (lambda p: p.assign(site=p.index < 29), {}, "site and of group cannot be told apart"),
        (lambda p: p.assign(scanner=is_ill(p)), {}, "scanner and of group cannot be told apart"),
        (lambda p: p.assign(age=["old", *p["age"][1:]]), {}, "line 2, column age: 'old' is not a"),
        (lambda p: p.assign(age=[999, *p["age"][1:]]), {}, "'999' looks like a code"),
        (lambda p: p.assign(x=[-4, *range(20, 79)]), {"adjust": ["x"]}, "'-4' looks like a code"),
        (lambda p: p.assign(group=p.index % 4 / 2 - (p.index % 4 == 0)), {}, "'-1' looks like"),
        (lambda p: p.assign(x="2020-03-04"), {"scanner": "x"}, "personal details"),
        (lambda p: p.assign(physician="Jane Smith"), {"site": "physician"}, "personal details"),
        (lambda p: p.assign(dob="1950-03-04"), {"adjust": ["dob"]}, "personal details"),
        (lambda p: p.assign(site="1950-03-04"), {}, "personal details"),
        (
            lambda p: p,
            {"adjust": ["mmse"]},
            "no column 'mmse'.* columns are: group, age",
        ),
        (lambda p: p, {"adjust": ["Group"]}, "group is what is compared"),
        (lambda p: p, {"reference": "CN"}, "'CN' is not among .*: converter, stable"),
        (lambda p: p, {"regions": ["hipocampus"]}, "no region 'hipocampus'"),
        (lambda p: p.assign(site=1), {"harmonise": True}, "nothing to harmonise"),
    ],
)
def test_a_problem_is_named_and_nothing_is_written(
    people, analyse, tmp_path, edit, options, message
):
    with pytest.raises(mcigui.InputError, match=message):
        analyse(table=edit(people), **options)
    assert not (tmp_path / "out").exists()


def test_a_table_as_people_save_it_gives_the_clean_result(people, analyse, tmp_path):
    clean = analyse().effects
    messy = people.rename(columns={"subject": "Participant ID", "sex": "PTGENDER", "age": "AGE"})
    messy["PTGENDER"] = messy["PTGENDER"].map({"F": "Female", "M": "m"})
    messy.loc[::7, "group"] = messy["group"].str.upper()
    messy["site"] = np.where(messy.index % 2, messy["site"].map("00{}".format), messy["site"])
    text = messy[::-1].to_csv(sep=";", decimal=",", index=False)
    (path := tmp_path / "table.csv").write_text(f"Our cohort\n\n{text}\n;;;\n", "utf-16")
    pd.testing.assert_frame_equal(analyse(table=path).effects, clean)


def test_a_table_of_visits_gives_the_first_visits_value(people, analyse):
    clean = analyse().effects
    later = people.assign(months=12, group="dementia", age=people["age"] + 1)
    visits = pd.concat([later, people.assign(months=0)], ignore_index=True)
    pd.testing.assert_frame_equal(analyse(table=visits).effects, clean)
    late = visits.query("subject != 's1' or months > 0")
    late.loc[late.eval("subject == 's2' and months == 0"), "group"] = ""
    assert "there is no value under group): s1, s2." in str(analyse(table=late))
    with pytest.raises(mcigui.InputError, match=r"differs between the rows of s1\. Add a column"):
        analyse(table=visits.rename(columns={"months": "visit"}))


def test_a_folder_that_is_no_finished_batch_is_refused(batch, people, analyse):
    (batch / "volumes.csv").write_text("subject;visit\ns1;baseline\n")
    with pytest.raises(mcigui.InputError, match="not as mcigui wrote them"):
        analyse()
    (batch / "volumes.csv").unlink()
    with pytest.raises(mcigui.InputError, match="not a batch's folder"):
        analyse()


def test_two_programs_volumes_are_never_mixed(batch, people, analyse):
    volumes = pd.read_csv(batch / "volumes.csv")
    volumes.loc[volumes["subject"] == "s60", "source"] = "freesurfer"
    volumes.to_csv(batch / "volumes.csv", index=False)
    with pytest.raises(mcigui.InputError, match="both FreeSurfer's volumes and mcigui's"):
        analyse()


def test_visits_that_are_left_out_or_undated_are_counted(batch, people, analyse):
    volumes = pd.read_csv(batch / "volumes.csv")
    volumes.loc[volumes.eval("subject == 's60' and visit == 'visit_3'"), "change_percent"] = None
    volumes.loc[volumes.eval("subject == 's1' and visit == 'visit_3'"), "months"] = None
    volumes.to_csv(batch / "volumes.csv", index=False)
    assert analyse().left_out.to_numpy().tolist() == [
        ["s60", "converter", "With a visit left out", "visit_3"],
        ["s1", "stable", "With a visit whose months are unknown", "visit_3"],
    ]


def test_zeros_that_a_spreadsheet_dropped_and_a_group_called_none(batch, people, analyse):
    for path in (batch / "volumes.csv", batch / "results.csv"):
        rows = pd.read_csv(path)
        rows.assign(subject="sub-" + rows["subject"].str[1:].str.zfill(3)).to_csv(path, index=False)
    table = people.assign(subject=range(1, 61)).replace({"stable": "none"})
    found = analyse(table=table)
    assert found.groups == ["none", "converter"] and found.left_out.empty

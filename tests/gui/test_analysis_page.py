import json
import shutil

import nibabel as nib
import pandas as pd
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog

import mcigui

LEFT = Qt.MouseButton.LeftButton


def write_bids(root, pair):
    """Everyone has the same change, which takes the stable people far longer."""
    lines = ["participant_id\tgroup\tage\tsex"]
    for number, months in enumerate((10, 11, 12, 36, 40, 48, None), 1):
        subject, group = f"sub-{number}", "stable" if months and months > 12 else "converter"
        lines.append(f"{subject}\t{group}\t70\tF")
        for scan, at in zip(pair, (0, months) if months else (0,), strict=False):
            (folder := root / subject / f"ses-M{at:03}/anat").mkdir(parents=True)
            shutil.copy(scan, folder / f"{subject}_ses-M{at:03}_T1w.nii.gz")
    sidecar = {"ManufacturersModelName": "Prisma", "MagneticFieldStrength": 2.89}
    (root / "T1w.json").write_text(json.dumps(sidecar))
    (root / "dataset_description.json").write_text('{"Name": "Invented", "BIDSVersion": "1.9.0"}')
    (root / "participants.tsv").write_text("\n".join(lines))


def test_from_a_bids_folder_to_an_exported_figure(window, qtbot, pair, tmp_path, monkeypatch):
    write_bids(root := tmp_path / "bids", pair)
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(root))
    window.commands["Score Folder…"].trigger()
    tab = window.study
    page = tab.analysis

    def idle():
        qtbot.waitUntil(lambda: not tab.jobs.current, timeout=300_000)

    idle()
    qtbot.mouseClick(tab.start, LEFT)
    idle()
    tab.pages.setCurrentWidget(page)
    idle()
    assert page.form.by.currentText() == "group"
    age, sex = (page.form.covariates.item(row) for row in range(2))
    assert (age.text(), age.checkState()) == ("age", Qt.CheckState.Checked)
    sex.setCheckState(Qt.CheckState.Unchecked)
    qtbot.mouseClick(page.start, LEFT)
    idle()
    assert "age is constant" in page.message.text()

    age.setCheckState(Qt.CheckState.Unchecked)
    page.form.regions.setCurrentText("The main regions")
    qtbot.mouseClick(page.start, LEFT)
    qtbot.mouseClick(tab.stop, LEFT)
    assert page.message.text() == "Cancelled."
    qtbot.mouseClick(page.start, LEFT)
    idle()
    assert page.message.text().startswith("6 of 7 people were analysed.")
    folder = tmp_path / "bids_results_by_group"
    effects = pd.read_csv(folder / "effects.csv", index_col=["region", "measure"])
    assert effects.loc[("hippocampus", "rate"), "high"] < 0
    flow = pd.read_csv(folder / "flow.csv", index_col="stage")
    assert flow.loc["Left out before scoring"].tolist() == [0, 1, 1]
    assert set(pd.read_csv(folder / "long.csv")["scanner"]) == {"Prisma 3 T"}
    assert "N4" in page.methods.toPlainText() and "REML" in page.methods.toPlainText()
    assert page.effects.rowCount() == len(effects)

    page.figures.choice.setCurrentText("Trajectories")
    assert not page.figures.picture.pixmap.isNull()
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "f"), "(*.svg)"))
    qtbot.mouseClick(page.figures.export, LEFT)
    assert ">Years since baseline</text>" in (tmp_path / "f.svg").read_text()

    page.views.setCurrentWidget(page.maps)
    page.maps.choice.setCurrentText("Change, converter minus stable")
    assert "left hippocampus" in page.maps.readout.text()
    assert "difference -" in page.maps.readout.text()
    monkeypatch.setattr(
        QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "m"), "(*.nii.gz)")
    )
    qtbot.mouseClick(page.maps.export, LEFT)
    saved = nib.load(folder / "maps/change_difference_converter.nii.gz")
    assert (nib.load(tmp_path / "m.nii.gz").get_fdata() == saved.get_fdata()).all()
    assert mcigui.load_result(tmp_path / "bids_results/sub-1").visits["followup"].scanner

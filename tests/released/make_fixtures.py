"""Store what a release writes, for test_released.py to open in every later one.

Run it once for each release, from the root of a checkout of that release:

    PYTHONPATH=. python PATH/TO/make_fixtures.py ARCHIVE.tar.xz

Its scans are the example and people invented from the template. It is written against the
interface of release 0.1.0.
"""

import json
import shutil
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from mcigui.scoring.example import example_head, write_example
from PySide6.QtCore import QSettings

import mcigui
from mcigui.gui.preferences import Preferences
from tests.adni import write_download

MANIFEST = """subject,baseline,followup,months
pair,simulated_baseline.nii.gz,simulated_followup.nii.gz,12
lone,simulated_followup.nii.gz,,
missing,simulated_baseline.nii.gz,absent.nii.gz,12
"""


def write_fixtures(scans: Path, out: Path) -> None:
    pair = write_example(scans)
    mcigui.score(*pair, out / "result", months=12, subject="pair")

    (scans / "manifest.csv").write_text(MANIFEST)
    mcigui.batch(scans / "manifest.csv", out / "batch", workers=1)
    mcigui.review(out / "batch", {"pair": "accepted", "lone": "rejected"})

    table = write_download(scans / "adni", example_head(), 3)
    mcigui.build_cohorts(scans / "adni", out=out / "cohorts", table=table)
    options = {"visits": "twin", "folds": 2, "width": 1 / 32, "epochs": 3}
    mcigui.train(out / "cohorts/ad_cn.csv", "AD", "CN", out / "network", **options)
    for cohort in (out / "cohorts").glob("*.csv"):
        cohort.write_bytes(cohort.read_bytes().replace(bytes(scans / "adni"), b"/data"))

    clinical = mcigui.write_clinical_example(out / "clinical_table.csv")
    mcigui.train_clinical(
        clinical, "diagnosis", "AD", "CN", out / "clinical_model", configurations=8, folds=5
    )
    mcigui.score_clinical(clinical, out / "clinical_model", out / "clinical_scores.csv")

    settings = QSettings(str(out / "settings.ini"), QSettings.Format.IniFormat)
    preferences = Preferences(settings)
    preferences.remember("scans", Path("/data/a.nii.gz"), Path("/data/b.nii.gz"), months=14)
    preferences.remember("study", Path("/data/results"))
    settings.setValue("theme", "dark")
    settings.sync()

    network_score = mcigui.score(*pair, months=12, model=out / "network").score
    (out / "expected.json").write_text(json.dumps({"network_score": network_score}))


def anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    return entry.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    with TemporaryDirectory() as scans, TemporaryDirectory() as out:
        write_fixtures(Path(scans), Path(out))
        # The strongest preset looks far enough back to store a repeated map once.
        with tarfile.open(Path(scans, "archive"), "w:xz", preset=9) as archive:
            for path in sorted(Path(out).iterdir()):
                archive.add(path, path.name, filter=anonymous)
        shutil.copy(Path(scans, "archive"), sys.argv[1])

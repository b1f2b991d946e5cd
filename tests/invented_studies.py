"""The tables of invented studies, whose true effects are known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mcigui.results import volume_rows


@dataclass(frozen=True)
class Invented:
    """Patients differ by `smaller_ml` and by `faster` % a year, in regions of about 7 ml."""

    controls: int = 30
    patients: int = 30
    visits: int = 3
    smaller_ml: float = 0.0
    faster: float = 0.0
    patients_spread: float = 1.0
    """Their SDs over the controls'."""
    sites: int = 1
    """Each shifts volumes and rates, and patients are commoner at the later ones."""
    dropout: float = 0.0
    """The chance at each visit of never coming again. It rises with the loss so far."""
    scanner_step: float = 0.0
    """In percent. Patients change scanner more often."""

    def people(self, rng):
        is_patient = np.arange(self.controls + self.patients) >= self.controls
        count = len(is_patient)
        return pd.DataFrame(
            {
                "subject": [f"s{n + 1}" for n in range(count)],
                "group": np.where(is_patient, "converter", "stable"),
                "age": (rng.normal(72, 7, count) + 3 * is_patient).round(1),
                "sex": rng.choice(["F", "M"], count),
                "site": 1 + (self.sites * rng.beta(1 + is_patient, 1.5)).astype(int),
                "intracranial": rng.normal(1500, 130, count),
                "changes_at": np.where(
                    rng.random(count) < (0.2 + 0.4 * is_patient) * bool(self.scanner_step),
                    rng.integers(1, max(self.visits, 2), count),
                    self.visits,
                ),
            }
        )

    def figures(self, people, regions, rng):
        """By person and visit, the months; and by region too, the volumes and changes."""
        count, is_patient = len(people), (people["group"] == "converter").to_numpy()[:, None]
        age, head = (people[name].to_numpy()[:, None] for name in ("age", "intracranial"))
        spread = np.where(is_patient, self.patients_spread, 1)
        of_site = rng.normal(0, 1, (2, self.sites + 1, regions))[:, people["site"]]
        start = 7 + 0.003 * (head - 1500) - 0.04 * (age - 72) - self.smaller_ml * is_patient
        start = start + 0.3 * of_site[0] + spread * rng.normal(0, 0.5, (count, regions))
        rate = -1.5 - 0.04 * (age - 72) - self.faster * is_patient
        rate = rate + 0.6 * of_site[1] + spread * rng.normal(0, 1, (count, regions))
        order = np.arange(self.visits)
        months = (12 * order + rng.normal(0, 1, (count, self.visits)) * (order > 0)).round(1)
        logs = np.log1p(rate / 100)[:, None] * months[..., None] / 12
        logs += (
            self.scanner_step / 100 * (order >= people["changes_at"].to_numpy()[:, None])[..., None]
        )
        labelled = start[:, None] * np.exp(logs + rng.normal(0, 0.01, logs.shape))
        logs += rng.normal(0, 0.005, logs.shape)
        changes = 100 * np.expm1(logs - logs[:, :1])
        for visit in order[1:]:
            seen = changes[:, visit - 1, 0]
            risk = self.dropout * np.where(seen < np.nanmedian(seen), 1.7, 0.3 if visit > 1 else 1)
            changes[np.isnan(seen) | (rng.random(count) < risk), visit:] = np.nan
        return np.where(np.isnan(changes[..., 0]), np.nan, months), labelled, changes

    def write(self, folder, regions=("hippocampus", "brain"), seed=0):
        """A batch's results.csv and volumes.csv, and scanners.csv. Returns the people."""
        rng = np.random.default_rng(seed)
        people = self.people(rng)
        months, labelled, changes = self.figures(people, len(regions), rng)
        changes[:, 0] = np.nan
        who, when = np.nonzero(~np.isnan(months))
        names = np.array(["baseline", "followup", *(f"visit_{n}" for n in range(3, 51))])
        visits = pd.DataFrame(
            {"subject": people["subject"][who], "visit": names[when], "months": months[who, when]}
        )
        rows = visits.iloc[np.repeat(np.arange(len(who)), len(regions) + 1)].assign(
            region=np.tile(["intracranial", *regions], len(who)),
            volume_ml=np.c_[people["intracranial"][who], labelled[who, when]].ravel().round(4),
            change_percent=np.c_[who * np.nan, changes[who, when]].ravel().round(6),
            source="mcigui",
        )
        folder.mkdir(parents=True, exist_ok=True)
        rows.reindex(columns=volume_rows.HEADINGS).to_csv(folder / "volumes.csv", index=False)
        scanners = np.where(when >= people["changes_at"][who], "Prisma", "Trio")
        visits.assign(scanner=scanners).to_csv(folder / "scanners.csv", index=False)
        people = people.drop(columns=["intracranial", "changes_at"])
        people.assign(status="ok", verdict="").to_csv(folder / "results.csv", index=False)
        return people

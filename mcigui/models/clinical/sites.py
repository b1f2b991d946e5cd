"""ComBat for a clinical model's volumes. It is fitted to training people only, in every fold."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mcigui.core.errors import InputError
from mcigui.datasets.covariates import USUAL_NAMES
from mcigui.datasets.identifiers import some_names
from mcigui.image.volume import Array
from mcigui.io.tables import Table, cell_text, plain
from mcigui.models.card import Record
from mcigui.models.clinical import cells
from mcigui.models.clinical.codes import value_of
from mcigui.models.clinical.headings import words
from mcigui.models.clinical.personal import is_a_personal_site
from mcigui.models.clinical.predictors import Predictor, predictor_numbers
from mcigui.models.clinical.svm import Scaling
from mcigui.stats.combat import fit_combat
from mcigui.stats.design import is_confounded

# They match `headings.words`. The regions are ADNIMERGE's.
VOLUME = re.compile(
    r"\b(ml|mm ?3|vol|volume|icv"
    r"|hippocampus|ventricles|whole ?brain|entorhinal|fusiform|mid ?temp)\b"
)
NO_VOLUME = re.compile(r"\b(change|percent|centile|rate|pg|ng|csf|thickness)\b")
# Smaller sites share one shift, since each one's own would be mostly noise. A judgement.
MIN_ROWS_OF_A_SITE = 5


@dataclass(frozen=True, eq=False)
class SiteLines:
    """By site and volume: the straight line from a log volume to its harmonised one."""

    offsets: Array
    gains: Array

    def applied(self, volumes: Array, sites: Array) -> Array:
        return np.exp(self.offsets[sites]) * np.maximum(volumes, 0) ** self.gains[sites]


@dataclass(frozen=True, eq=False)
class Sites:
    """The training rows' sites, and the `columns` of their values that are volumes."""

    heading: str
    numbers: dict[str, int]
    of_rows: Array
    columns: Array
    demographics: Array
    """Each row's age and sex, if they are predictors. Their effects are kept."""

    def without(self, rows: Array) -> Sites:
        return replace(
            self,
            of_rows=np.delete(self.of_rows, rows),
            demographics=np.delete(self.demographics, rows, 0),
        )

    def among(self, is_kept: Array) -> Sites | None:
        """For a problem with only some of the columns, which may have no volume."""
        columns = np.flatnonzero(np.isin(np.flatnonzero(is_kept), self.columns))
        return replace(self, columns=columns) if len(columns) else None

    def fit(self, values: Array, positive: Array) -> SiteLines:
        """The classes' difference is kept, though no class is needed to apply the lines.

        A site that has no row here is left as it is.
        """
        volumes = values[:, self.columns]
        logs = np.log(np.where(volumes > 0, volumes, np.nan))
        present, batches = np.unique(self.of_rows, return_inverse=True)
        kept = np.column_stack([positive, Scaling.fit(self.demographics).apply(self.demographics)])
        combat = fit_combat(logs, batches, kept)
        known = np.maximum(np.isfinite(logs).sum(0), 1)
        centres, shape = np.nansum(logs, 0) / known, (max(self.numbers.values()) + 1, len(known))
        offsets, gains = np.zeros(shape), np.ones(shape)
        gains[present] = 1 / combat.scales
        offsets[present] = centres - (centres + combat.shifts) / combat.scales
        return SiteLines(offsets, gains)

    def harmonised(self, lines: SiteLines, values: Array, sites: Array) -> Array:
        changed = values.copy()
        changed[:, self.columns] = lines.applied(values[:, self.columns], sites)
        return changed


class Harmonisation(Record):
    """What a saved model does to its volumes, before it scales them."""

    site_column: str
    lines: dict[str, dict[str, tuple[float, float]]]
    """By site and predictor, the offset and the gain."""

    @staticmethod
    def of(sites: Sites, lines: SiteLines, predictors: Sequence[Predictor]) -> Harmonisation:
        names = [predictors[n].name for n in predictor_numbers(predictors)[sites.columns]]
        pairs = np.stack([lines.offsets, lines.gains], axis=-1).tolist()
        by_site = {
            site: dict(zip(names, pairs[n], strict=True)) for site, n in sites.numbers.items()
        }
        return Harmonisation(site_column=sites.heading, lines=by_site)

    def knows(self, table: Table) -> Array:
        """Each row's site."""
        return np.isin(_site_names(table, table.require(self.site_column)), list(self.lines))

    def applied(self, table: Table, predictors: Sequence[Predictor], values: Array) -> Array:
        sites = _site_names(table, table.require(self.site_column))
        if unseen := sorted(set(sites) - self.lines.keys()):
            raise InputError(
                f"The model harmonises volumes by {self.site_column}, and has never seen "
                f"{some_names([site or 'an empty cell' for site in unseen])}. Train it with people "
                "from there, or without harmonising."
            )
        changed = values.copy()
        for column, number in enumerate(predictor_numbers(predictors)):
            if (name := predictors[number].name) in self.lines[sites[0]]:
                lines = SiteLines(*np.array([self.lines[site][name] for site in sites]).T)
                changed[:, column] = lines.applied(values[:, column], np.arange(len(sites)))
        return changed


def find_sites(
    table: Table, name: str, predictors: Sequence[Predictor], values: Array, positive: Array
) -> Sites:
    names = _site_names(table, heading := table.require(name))
    if is_a_personal_site(heading, table.column(heading)):
        raise InputError(f"{heading} holds dates or personal details, which no model may store.")
    sizes = Counter(names)
    large = sorted(site for site, size in sizes.items() if size >= MIN_ROWS_OF_A_SITE)
    numbers = {site: large.index(site) if site in large else len(large) for site in sorted(sizes)}
    of_rows = np.array([numbers[site] for site in names])
    if not np.ptp(of_rows):
        raise InputError(
            f"There is nothing to harmonise: {heading} needs two sites, and {MIN_ROWS_OF_A_SITE} "
            "rows from one of them."
        )
    if is_confounded(positive.astype(float), of_rows, a_persons_worth=1 / 4):
        raise InputError(
            f"The effects of {heading} and of the classes cannot be told apart, since hardly any "
            "site has both. A model would learn the scanner, whether harmonised or not."
        )
    is_volume = np.array(list(map(_is_a_volume, predictors)))[predictor_numbers(predictors)]
    if not is_volume.any():
        raise InputError(
            "There is nothing to harmonise: no predictor is a volume, such as mri_hippocampus_ml."
        )
    usual = {*USUAL_NAMES["age"], *USUAL_NAMES["sex"]}
    is_kept = np.array([plain(p.name) in usual for p in predictors])[predictor_numbers(predictors)]
    return Sites(heading, numbers, of_rows, np.flatnonzero(is_volume), values[:, is_kept])


def _is_a_volume(predictor: Predictor) -> bool:
    said = words(predictor.name)
    is_positive = predictor.seen is not None and predictor.seen[0] >= 0 and not predictor.yes_no
    return is_positive and bool(VOLUME.search(said)) and not NO_VOLUME.search(said)


def _site_names(table: Table, heading: str) -> list[str]:
    """So that 007, 7 and 7.0 are one site."""
    texts = table.column(heading)
    numbers = {text: value_of(text) for text in set(texts)}
    return [cells.category(t) if numbers[t] is None else cell_text(numbers[t]) for t in texts]

"""Fit one template to a person's visits, and find each region's size at each of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mcigui.core.options import SIDES
from mcigui.image.volume import Array, Volume
from mcigui.morphometry.alike import for_each_visit
from mcigui.morphometry.displacement import find_displacements
from mcigui.morphometry.flow import volume_ratios
from mcigui.morphometry.labels.labelled import Labelled
from mcigui.morphometry.lattice import GRID
from mcigui.morphometry.lesions import find_lesions
from mcigui.morphometry.matching import Compared
from mcigui.morphometry.precision import error_sds, residual_of
from mcigui.morphometry.regions import Regions, find_regions
from mcigui.morphometry.visits import AlignedVisits
from mcigui.preprocess.preprocessed import Preprocessed
from mcigui.runtime.parallel import both

LESION_ROUNDS = 2
MOST_LOST = 0.5  # of the brain. With more, nothing is left to register, and the visit is withheld.
# Without a skull, the brain's outer size is taken as constant. This is about a year of MCI.
OUTER_SIZE_SD = 0.012
TINY = 1e-9


@dataclass(frozen=True, eq=False)
class Fitted:
    """Arrays have a row for each visit, and then a column for each region or the lattice's axes."""

    visits: AlignedVisits
    regions: Regions
    ratios: Array
    """Each voxel's volume over the template's."""
    template_ml: Array
    measured_shares: Array
    """How much of each region could be measured."""
    log_ratios: Array
    sds: Array
    artefacts: list[dict[str, float]]


def fit_template(
    scans: Sequence[Volume], aligned: Sequence[Preprocessed], labelled: Sequence[Labelled]
) -> Fitted:
    visits = AlignedVisits(scans, aligned)
    regions, as_scanned = both(lambda: find_regions(labelled, visits), lambda: visits.as_scanned)
    mismatches = for_each_visit([pair.noise for pair in as_scanned])
    hippocampi = [regions.share(f"{side}_hippocampus") for side in SIDES]
    fields, registered, lesions = _around_lesions(visits, hippocampi)

    ratios = np.array([volume_ratios(field, float(GRID.spacing_mm[0])) for field in fields])
    usable = visits.usable.ravel().astype(float)
    whole, measured = regions.shares.sum(axis=1) + TINY, regions.shares @ usable + TINY
    sizes = np.array([regions.shares @ (ratio.ravel() * usable) for ratio in ratios])
    residuals = for_each_visit([residual_of(p, visits.brain, visits.usable) for p in registered])
    sds, artefacts = [], []
    for n, (residual, pose) in enumerate(zip(residuals, visits.poses, strict=True)):
        sds.append(error_sds(residual, pose.errors_mm, regions, visits.usable, visits.points_mm))
        bend_mm = np.linalg.norm(visits.bends[n][:, visits.brain], axis=0).mean()
        artefacts.append(
            {
                "mismatch": mismatches[n],
                "unexplained": residual.unexplained,
                "distortion_mm": float(bend_mm) * len(visits) / (len(visits) - 1),
                "lesion_ml": float(np.count_nonzero(lesions[n] & visits.brain) * visits.voxel_ml),
            }
        )
    variances = np.square(sds)
    if not visits.has_skull:
        variances += OUTER_SIZE_SD**2
    # A visit's difference from the rest holds their errors too.
    own_sds = np.sqrt(variances * (1 - 1 / len(visits)))
    log_ratios = np.log(np.maximum(sizes, TINY) / measured)
    template_ml = whole * visits.voxel_ml
    return Fitted(
        visits, regions, ratios, template_ml, measured / whole, log_ratios, own_sds, artefacts
    )


def _around_lesions(
    visits: AlignedVisits, hippocampi: Sequence[Array]
) -> tuple[Array, list[Compared], Array]:
    """`find_displacements`, done again without any lesion that it shows, and each visit's lesions.

    A large lesion is at first partly taken for a bias field, so more of it shows the second time.
    """
    lesions = np.zeros((len(visits), *GRID.shape), bool)
    fields, registered = find_displacements(visits, hippocampi)
    for _ in range(LESION_ROUNDS):
        found = np.array(for_each_visit(find_lesions(registered, visits.brain)))
        lesions |= found
        if not found.any() or lesions[:, visits.brain].any(axis=0).mean() > MOST_LOST:
            break
        visits.leave_out(np.logical_or.reduce(found))
        fields, registered = find_displacements(visits, hippocampi)
    return fields, registered, lesions

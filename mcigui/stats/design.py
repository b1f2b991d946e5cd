"""Design matrices: their columns, and whether the data can tell them apart."""

from collections.abc import Sequence

import numpy as np

from mcigui.image.volume import Array

# A column is redundant if the earlier ones leave less than this share of its sum of squares.
MIN_UNEXPLAINED = 1e-9
# Sites confound a comparison if they explain more of who is in which group, and what is left is
# worth fewer people. A judgement: the effect would rest on a handful who crossed over.
MAX_EXPLAINED, MIN_PEOPLES_WORTH = 0.9, 5


def indicators(values: Array, levels: Sequence[object] | Array | None = None) -> Array:
    """A column for each level. By default those are all but the first of the values."""
    wanted = np.unique(values)[1:] if levels is None else np.array(levels, values.dtype)
    return (values[:, None] == wanted).astype(float)


def independent_columns(design: Array) -> Array:
    """Which columns add something to those before them."""
    products = design.T @ design
    sizes, is_kept = products.diagonal().copy(), np.zeros(design.shape[1], bool)
    for n, size in enumerate(sizes):
        if products[n, n] > MIN_UNEXPLAINED * size:
            is_kept[n] = True
            products = products - np.outer(products[n], products[n]) / products[n, n]
    return is_kept


def residuals_after(others: Array, columns: Array) -> Array:
    """What a constant and the `others` leave of each column."""
    design = np.column_stack([np.ones(len(others)), others])
    return columns - design @ np.linalg.lstsq(design, columns)[0]


def is_confounded(
    compared: Array, sites: Array, a_persons_worth: float, others: Array | None = None
) -> bool:
    """`a_persons_worth` is a sum of squares. The `others` are allowed for first."""
    others = np.empty((len(sites), 0)) if others is None else others
    whole, left = (
        np.square(residuals_after(terms, compared)).sum()
        for terms in (others, np.column_stack([others, indicators(sites)]))
    )
    return bool(left < min((1 - MAX_EXPLAINED) * whole, MIN_PEOPLES_WORTH * a_persons_worth))


def rows_of_people(people: Array) -> list[Array]:
    """For each number of visits, a matrix with a line of row numbers for each such person.

    `people` is sorted. All of a matrix's people can then be worked on at once.
    """
    _, starts, counts = np.unique(people, return_index=True, return_counts=True)
    return [starts[counts == count, None] + np.arange(count) for count in np.unique(counts)]

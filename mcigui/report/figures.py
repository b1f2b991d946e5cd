"""Training curves, ROC and calibration plots, and group heatmaps, as PNG."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.metrics import roc_curve

from mcigui.image.volume import Array, Volume
from mcigui.models.card import Card
from mcigui.models.networks.training.schedule import Epoch
from mcigui.report.png import as_png
from mcigui.stats.calibration import calibration_curve, calibration_groups
from mcigui.stats.metrics import auc
from mcigui.stats.performance import Scores

AXIAL_MM = (-18, 0, 18, 36, 54)


def training_curves(folds: Sequence[Sequence[Epoch]]) -> bytes:
    figure = Figure((9, 3.6), layout="constrained")
    loss, accuracy = figure.subplots(1, 2)
    for number, history in enumerate(folds):
        epochs, colour = [e.number for e in history], f"C{number}"
        loss.plot(epochs, [e.loss for e in history], ":", color=colour)
        loss.plot(epochs, [e.validation_loss for e in history], ".-", color=colour)
        values = [e.validation_balanced_accuracy for e in history]
        accuracy.plot(epochs, values, ".-", color=colour, label=f"fold {number + 1}")
    loss.set(xlabel="epoch", ylabel="cross-entropy", title="Validation and (dotted) training loss")
    accuracy.set(xlabel="epoch", ylim=(0, 1.02), title="Validation balanced accuracy")
    accuracy.legend(frameon=False)
    for axes in (loss, accuracy):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return as_png(figure)


def roc_and_calibration(test: Scores, card: Card) -> bytes:
    """The starter's score is no probability, so it gets no calibration plot."""
    panels = 1 if card.score_kind == "atrophy_pattern" else 2
    figure = Figure((4.2 * panels, 4.2), layout="constrained")
    roc, *others = figure.subplots(1, panels, squeeze=False)[0]
    for member in test.members:
        roc.plot(*roc_curve(test.positive, member)[:2], color="0.75", linewidth=1)
    roc.plot(*roc_curve(test.positive, test.ensemble)[:2], color="C0", linewidth=2)
    title = f"Ensemble AUC {auc(test.positive, test.ensemble):.3f}; folds in grey"
    roc.set(xlabel="1 - specificity", ylabel="sensitivity", title=title)
    for axes in others:
        mean_scores, shares, counts = calibration_curve(test.positive, test.ensemble)
        axes.plot(mean_scores, shares, "o-")
        title = f"Calibration, {len(test.positive)} people in {len(counts)} bins"
        axes.set(xlabel=f"mean {card.score_kind}", ylabel="share that is positive", title=title)
    for axes in (roc, *others):
        axes.plot([0, 1], [0, 1], "k:", linewidth=1)
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
    return as_png(figure)


def calibration_fit(positive: Array, scores: Mapping[str, Array], weights: Array) -> bytes:
    """For each of `scores`, such as those before and after calibration."""
    figure = Figure((4.6, 4.6), layout="constrained")
    axes = figure.subplots()
    for name, values in scores.items():
        predicted, observed, low, high = calibration_groups(positive, values, weights)
        (line,) = axes.plot(predicted, observed, "o-", label=name)
        axes.vlines(predicted, low, high, line.get_color(), linewidth=1)
    axes.plot([0, 1], [0, 1], "k:", linewidth=1)
    axes.set(xlabel="mean score", ylabel="share that converted (95% interval)", aspect="equal")
    axes.set_title(f"The {len(positive)} people it was calibrated on: not a test")
    axes.legend(frameon=False)
    return as_png(figure)


def group_heatmaps(maps: Mapping[str, Volume], anatomy: Volume) -> bytes:
    """A row of axial slices for each map, on one colour scale, with the left on the left."""
    figure = Figure((2 * len(AXIAL_MM) + 1, 2.4 * len(maps)), layout="constrained")
    grid = figure.subplots(len(maps), len(AXIAL_MM), squeeze=False)
    peak = max(float(volume.data.max()) for volume in maps.values()) or 1
    for row, (name, volume) in zip(grid, maps.items(), strict=True):
        row[0].set_ylabel(name, parse_math=False)
        for axes, z in zip(row, AXIAL_MM, strict=True):
            k = round((z - anatomy.affine[2, 3]) / anatomy.affine[2, 2])
            heat = volume.data[..., k].T
            axes.imshow(anatomy.data[..., k].T, "gray", origin="lower")
            opacity = np.clip(heat / peak * 1.6, 0, 0.85)
            image = axes.imshow(heat, "inferno", vmin=0, vmax=peak, alpha=opacity, origin="lower")
            axes.text(2, 100, "L", color="white")
            axes.set(xticks=[], yticks=[], title=f"z = {z}")
    figure.colorbar(image, ax=grid, label="mean Grad-CAM", shrink=0.6)
    return as_png(figure)

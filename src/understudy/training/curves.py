"""Drawing a model's learning curves."""

from __future__ import annotations

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from understudy.policies.card import Training


def draw_curves(training: Training) -> Figure:
    """Return the loss by epoch, and the accuracy or R², with the epoch that was kept marked."""
    figure = Figure(figsize=(9, 3.4), dpi=120, layout="constrained")
    loss, fit = figure.subplots(1, 2)
    curves, epochs = training.curves, range(1, len(training.curves) + 1)
    parts = {"training": "Training (augmented)"}
    if training.validation:
        parts["validation"] = "Held out"
    named = curves[0].training_accuracy is not None
    for part, label in parts.items():
        loss.plot(epochs, [getattr(e, f"{part}_loss") for e in curves], marker=".", label=label)
        if named:
            fit.plot(epochs, [getattr(e, f"{part}_accuracy") for e in curves], marker=".")
    scored = [axis for axis, r2 in curves[0].validation_r2.items() if r2 is not None]
    for place, axis in enumerate(scored):
        r2 = [epoch.validation_r2[axis] for epoch in curves]
        fit.plot(epochs, r2, marker=".", color=f"C{2 + place}", label=axis)
    if scored:
        fit.legend(frameon=False)
    for axes in (loss, fit):
        axes.axvline(training.best_epoch, color="grey", linestyle=":", label="Epoch kept")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.spines[["top", "right"]].set_visible(False)
    loss.set(xlabel="Epoch", ylabel="Loss", ylim=(0, 1.05 * loss.get_ylim()[1]))
    loss.legend(frameon=False)
    if named:
        fit.set(xlabel="Epoch", ylabel="Agreement with the demonstrator", ylim=(0, 1.02))
        fit.yaxis.set_major_formatter(PercentFormatter(1))
    else:
        fit.set(
            xlabel="Epoch", ylabel="R² held out", ylim=(np.clip(fit.get_ylim()[0], -1, 0), 1.02)
        )
    return figure

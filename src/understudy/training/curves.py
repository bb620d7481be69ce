"""Drawing a model's learning curves."""

from __future__ import annotations

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from understudy.policies.card import Training


def draw_curves(training: Training) -> Figure:
    """Return loss and accuracy by epoch, with the epoch that was kept marked."""
    figure = Figure(figsize=(9, 3.4), dpi=120, layout="constrained")
    loss, accuracy = figure.subplots(1, 2)
    parts = {"training": "Training (augmented)"}
    if training.validation:
        parts["validation"] = "Held-out episodes"
    for axes, measure in ((loss, "loss"), (accuracy, "accuracy")):
        for part, label in parts.items():
            values = [getattr(epoch, f"{part}_{measure}") for epoch in training.curves]
            axes.plot(range(1, len(values) + 1), values, marker=".", label=label)
        axes.axvline(training.best_epoch, color="grey", linestyle=":", label="Epoch kept")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.spines[["top", "right"]].set_visible(False)
    loss.set(xlabel="Epoch", ylabel="Loss", ylim=(0, 1.05 * loss.get_ylim()[1]))
    accuracy.set(xlabel="Epoch", ylabel="Agreement with the demonstrator", ylim=(0, 1.02))
    accuracy.yaxis.set_major_formatter(PercentFormatter(1))
    accuracy.legend(frameon=False)
    return figure

"""Charts that both tasks draw."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.ticker import MaxNLocator

from insincere.ensemble.member import Epoch
from insincere.report.canvas import BLUE, GREY, INK, RED, Picture, canvas, legend_below, styled


def learning_curves(histories: Mapping[str, Sequence[Epoch]]) -> Picture | None:
    if not histories:
        return None
    columns = min(5, len(histories))
    rows = math.ceil(len(histories) / columns)
    picture, first = canvas("Log loss by epoch", size=(max(5.6, 2.2 * columns), 1 + 1.9 * rows))
    first.remove()
    grid = picture.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    for axes, (name, history) in zip(grid, histories.items(), strict=False):
        epochs = np.arange(1, len(history) + 1)
        styled(axes).set_title(name, size=9.5, color=INK)
        axes.plot(epochs, [epoch.loss for epoch in history], ".-", color=BLUE, label="training")
        if history[0].held_out_loss is not None:
            axes.plot(epochs, [epoch.held_out_loss for epoch in history], ".-", color=RED, label="held out")
        if tuned := sum(epoch.phase == "embedding" for epoch in history):
            end = len(history) + 0.5
            axes.axvspan(end - tuned, end, color=GREY, alpha=0.25, lw=0, label="word vectors tuned")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    for axes in grid[len(histories) :]:
        axes.remove()
    legend_below(picture, grid[0])
    return picture


def bars(title: str, values: Mapping[str, float], pattern: str) -> Picture:
    """`pattern` formats a value named x."""
    picture, axes = canvas(title, size=(5.6, 1.1 + 0.32 * len(values)))
    labels = [pattern.format(x=value) for value in values.values()]
    axes.bar_label(axes.barh(list(values), list(values.values()), color=BLUE), labels, padding=3, size=8.5)
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.xaxis.set_major_formatter(pattern)
    return picture

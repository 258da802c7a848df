"""A run's figures, for the notebook and the report alike. None holds any of the data's text."""

from collections.abc import Sequence

import numpy as np
from matplotlib.ticker import PercentFormatter
from scipy.special import expit, logit

from insincere.ensemble.gate import OPEN
from insincere.ensemble.metrics import proportion
from insincere.ensemble.scored_rows import Decisions
from insincere.ensemble.threshold import Curve
from insincere.questions.gating import GatedSplit
from insincere.questions.preparation import Split
from insincere.questions.training import TrainedSplit
from insincere.questions.validation import Validation
from insincere.report import charts
from insincere.report.charts import BLUE, GREY, INK, RED, Picture, canvas, legend, legend_below

MOST_CURVES = 8
BACKFILLS = {
    "as written": (["exact"], BLUE),
    "another case": (["case"], "#6ea0d6"),
    "number or symbol": (["number", "symbol"], "#5aa483"),
    "plural, stem or parts": (["plural", "stem", "stripped", "pieces"], "#e2b04a"),
    "unknown": (["unknown"], RED),
}


def lengths(splits: Sequence[Split]) -> Picture:
    picture, axes = canvas("How long the texts are", "tokens", "questions")
    limit = splits[0].preprocessor.length
    counts = np.bincount(np.minimum(splits[0].labelled.tokens.lengths, limit), minlength=limit + 1)
    axes.stairs(counts, np.arange(len(counts) + 1) - 0.5, fill=True, color=BLUE)
    axes.axvline(limit, color=INK, ls=":", label=f"the longest read whole: {limit}")
    legend(axes)
    return picture


def coverage(splits: Sequence[Split]) -> Picture | None:
    if not (sets := splits[0].coverage):
        return None
    picture, axes = canvas("How distinct tokens found their vector", size=(5.6, 1.5 + 0.4 * len(sets)))
    left = np.zeros(len(sets))
    for label, (steps, colour) in BACKFILLS.items():
        shares = [sum(one.by_step[step] for step in steps) for one in sets.values()]
        axes.barh(list(sets), shares, left=left, color=colour, label=label)
        left += shares
    axes.set(xlim=(0, 1))
    axes.invert_yaxis()
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    legend_below(picture, axes)
    return picture


def gate(gates: Sequence[GatedSplit]) -> Picture | None:
    if not (gated := gates[0]).gate:
        return None
    odds = logit(np.clip(gated.train_scores.max(axis=1), 1e-5, 1 - 1e-5))
    picture, axes = canvas("The gate's scores of the training rows", "score", "share of each class")
    edges = np.histogram_bin_edges(odds, 40).tolist()
    labels = gated.split.plan.data.labelled.labels[gated.split.fold.train]
    for label, (name, colour) in enumerate([("negative", BLUE), ("positive", RED)]):
        counts = np.histogram(odds[labels == label], edges)[0]
        axes.stairs(counts / max(1, counts.sum()), edges, fill=True, color=colour, alpha=0.65, label=name)
    if gated.cut != OPEN:
        cut = logit(max(gated.cut, 1e-5))
        axes.axvspan(edges[0], cut, color=GREY, alpha=0.25, lw=0, zorder=0, label="easy")
    ticks = [p for p in (0.0001, 0.001, 0.01, 0.1, 0.5, 0.9, 0.99) if expit(edges[0]) < p < expit(edges[-1])]
    axes.set_xticks(logit(ticks), [str(tick) for tick in ticks])
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    legend_below(picture, axes)
    return picture


def learning_curves(trained: Sequence[TrainedSplit]) -> Picture | None:
    histories = {name: member.predictor.history for name, member in trained[0].members.items()}
    return charts.learning_curves({name: history for name, history in histories.items() if history})


def weights(validation: Validation) -> Picture:
    return charts.bars("Each member's weight in the blend", validation.weights, "{x:.0%}")


def f1_by_threshold(validation: Validation, decision: Decisions) -> Picture | None:
    if not len(validation):
        return None
    picture, axes = canvas("F1 against the threshold", "threshold")
    for number, name, curve in _curves(validation):
        threshold = decision.thresholds[number]
        if name:
            (line,) = axes.plot(curve.thresholds, curve.f1, lw=1.5, label=name)
            axes.plot(
                threshold, np.interp(threshold, curve.thresholds, curve.f1), "o", color=line.get_color()
            )
            continue
        axes.plot(curve.thresholds, curve.precision, color=GREY, lw=1, label="precision")
        axes.plot(curve.thresholds, curve.recall, color=GREY, lw=1, ls="--", label="recall")
        axes.plot(curve.thresholds, curve.f1, color=BLUE, lw=2, label="F1")
        axes.axvline(threshold, color=RED, lw=1, label=f"in use: {threshold:.2f}")
    axes.set(xlim=(0, 1), ylim=(0, 1.02))
    legend_below(picture, axes, 4)
    return picture


def precision_recall(validation: Validation, decision: Decisions) -> Picture:
    held_out = validation.held_out
    picture, axes = canvas("Precision against recall", "recall", "precision")
    qualities = held_out.qualities(decision.flags)
    for number, name, curve in _curves(validation):
        point = qualities[number].recall.value, qualities[number].precision.value
        if name:
            (line,) = axes.plot(curve.recall, curve.precision, lw=1.5, label=name)
            axes.plot(*point, "o", color=line.get_color())
            continue
        axes.plot(curve.recall, curve.precision, color=BLUE, lw=2)
        axes.plot(*point, "o", color=RED, label="threshold in use")
        axes.axhline(held_out.rows.labels.mean(), color=GREY, ls=":", label="chance")
    axes.set(xlim=(0, 1), ylim=(0, 1.02))
    legend_below(picture, axes, 4)
    return picture


def calibration(validation: Validation) -> Picture:
    """Of all labels together."""
    held_out, known = validation.held_out, validation.held_out.known
    given = held_out.probabilities[known]
    truth = held_out.truth[known]
    groups = held_out.rows.groups[known.nonzero()[0]]
    picture, axes = canvas("Calibration", "probability given", "share positive")
    axes.plot([0, 1], [0, 1], color=GREY, ls=":", label="perfect")
    bins = np.digitize(given, [0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8])
    for rows in (bins == number for number in np.unique(bins)):
        share = proportion(truth[rows], groups[rows])
        axes.vlines(given[rows].mean(), share.low, share.high, color=BLUE, lw=1)
        axes.plot(given[rows].mean(), share.value, "o", color=BLUE, ms=5)
    legend(axes)
    return picture


def _curves(validation: Validation) -> list[tuple[int, str | None, Curve]]:
    """The number, the name if it needs one, and the curve of the first labels that can be judged."""
    held_out = validation.held_out
    # Matplotlib would set text between dollar signs as a formula, and hide a name that opens with _.
    names = [f" {name[:16]}".replace("$", r"\$") for name in held_out.schema.names]
    labels = enumerate(zip(names if names[1:] else [None], held_out.by_label, strict=True))
    return [(number, name, one.curve) for number, (name, one) in labels if one.is_telling][:MOST_CURVES]

"""A run's figures, for the notebook and the report alike. None holds any of the data's text."""

from collections.abc import Callable
from functools import wraps

import numpy as np
from matplotlib.ticker import PercentFormatter
from scipy.special import expit, logit

from insincere.ensemble.gate import OPEN
from insincere.ensemble.metrics import proportion
from insincere.ensemble.threshold import Curve
from insincere.pipeline.stages import Stages
from insincere.report import charts
from insincere.report.canvas import BLUE, GREY, INK, RED, Picture, canvas, legend, legend_below

Drawing = Callable[[Stages], Picture | None]

BACKFILLS = {
    "as written": (["exact"], BLUE),
    "another case": (["case"], "#6ea0d6"),
    "number or symbol": (["number", "symbol"], "#5aa483"),
    "plural, stem or parts": (["plural", "stem", "stripped", "pieces"], "#e2b04a"),
    "unknown": (["unknown"], RED),
}


def needs_validation(draw: Drawing) -> Drawing:
    return wraps(draw)(lambda run: draw(run) if len(run.blend()) else None)


def lengths(run: Stages) -> Picture:
    picture, axes = canvas("How long the texts are", "tokens", "questions")
    counts = np.bincount(np.minimum(run.tokenise().lengths, run.length), minlength=run.length + 1)
    axes.stairs(counts, np.arange(len(counts) + 1) - 0.5, fill=True, color=BLUE)
    axes.axvline(run.length, color=INK, ls=":", label=f"cut to {run.length}")
    legend(axes)
    return picture


def coverage(run: Stages) -> Picture:
    run.load_vectors()
    picture, axes = canvas(
        "How distinct tokens found their vector", size=(5.6, 1.5 + 0.4 * len(run.coverage))
    )
    left = np.zeros(len(run.coverage))
    for label, (ways, colour) in BACKFILLS.items():
        shares = [sum(one.by_way[way] for way in ways) for one in run.coverage.values()]
        axes.barh(list(run.coverage), shares, left=left, color=colour, label=label)
        left += shares
    axes.set(xlim=(0, 1))
    axes.invert_yaxis()
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    legend_below(picture, axes)
    return picture


def gate(run: Stages) -> Picture:
    gated = run.train_gate()[0]
    odds = logit(np.clip(gated.outcome.own_scores, 1e-5, 1 - 1e-5))
    picture, axes = canvas("The gate's scores of the training rows", "score", "share of each class")
    edges, labels = np.histogram_bin_edges(odds, 40).tolist(), run.inputs.labels[gated.fold.train]
    for label, (name, colour) in enumerate([("sincere", BLUE), ("insincere", RED)]):
        counts = np.histogram(odds[labels == label], edges)[0]
        axes.stairs(counts / counts.sum(), edges, fill=True, color=colour, alpha=0.65, label=name)
    if gated.cut != OPEN:
        axes.axvspan(
            edges[0], logit(max(gated.cut, 1e-5)), color=GREY, alpha=0.25, lw=0, zorder=0, label="dropped"
        )
    ticks = [p for p in (0.0001, 0.001, 0.01, 0.1, 0.5, 0.9, 0.99) if expit(edges[0]) < p < expit(edges[-1])]
    axes.set_xticks(logit(ticks), [str(tick) for tick in ticks])
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    legend_below(picture, axes)
    return picture


def learning_curves(run: Stages) -> Picture | None:
    members = run.train_members()[0].members
    return charts.learning_curves({name: one.history for name, one in members.items() if one.history})


def weights(run: Stages) -> Picture:
    shares = dict(zip(run.train_members()[0].members, run.blend().blend.weights, strict=True))
    return charts.bars("Each member's weight in the blend", shares, "{x:.0%}")


@needs_validation
def f1_by_threshold(run: Stages) -> Picture:
    curve, threshold = _curve(run), run.decision.threshold
    picture, axes = canvas("F1 against the threshold", "threshold")
    axes.plot(curve.thresholds, curve.precision, color=GREY, lw=1, label="precision")
    axes.plot(curve.thresholds, curve.recall, color=GREY, lw=1, ls="--", label="recall")
    axes.plot(curve.thresholds, curve.f1, color=BLUE, lw=2, label="F1")
    axes.axvline(threshold, color=RED, lw=1, label=f"in use: {threshold:.2f}")
    axes.set(xlim=(0, 1), ylim=(0, 1.02))
    legend(axes, 2)
    return picture


@needs_validation
def precision_recall(run: Stages) -> Picture:
    curve, quality = _curve(run), run.quality
    picture, axes = canvas("Precision against recall", "recall", "precision")
    axes.plot(curve.recall, curve.precision, color=BLUE, lw=2)
    axes.plot(quality.recall.value, quality.precision.value, "o", color=RED, label="threshold in use")
    axes.axhline(run.blend().labels.mean(), color=GREY, ls=":", label="chance")
    axes.set(xlim=(0, 1), ylim=(0, 1.02))
    legend(axes)
    return picture


@needs_validation
def calibration(run: Stages) -> Picture:
    validation = run.blend()
    picture, axes = canvas("Calibration", "probability given", "share insincere")
    axes.plot([0, 1], [0, 1], color=GREY, ls=":", label="perfect")
    bins = np.digitize(validation.probabilities, [0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8])
    for inside in (bins == number for number in np.unique(bins)):
        given = validation.probabilities[inside].mean()
        share = proportion(int(validation.labels[inside].sum()), int(inside.sum()))
        axes.vlines(given, share.low, share.high, color=BLUE, lw=1)
        axes.plot(given, share.value, "o", color=BLUE, ms=5)
    legend(axes)
    return picture


def _curve(run: Stages) -> Curve:
    return Curve.of(run.blend().labels, run.blend().probabilities)

"""The pronoun notebook's pictures."""

from dataclasses import dataclass
from html import escape

import numpy as np

from insincere.ensemble.metrics import log_loss
from insincere.pronouns.passages import CLASSES, Passage, labels_of, pieces_of
from insincere.pronouns.run import PronounRun
from insincere.report import charts
from insincere.report.canvas import Picture, canvas

MARKS = {"pronoun": "#f3d27a", "A": "#b5d1f0", "B": "#f2bcae"}


@dataclass(frozen=True)
class Marked:
    """Stretches of text, each plain or one of MARKS."""

    stretches: list[tuple[str, str | None]]

    def _repr_html_(self) -> str:
        mark = '<mark style="background:{}">{}<sub> {}</sub></mark>'.format
        parts = [
            mark(MARKS[kind], escape(text), kind) if kind else escape(text) for text, kind in self.stretches
        ]
        return f'<p class="tex2jax_ignore" style="line-height:1.9">{"".join(parts)}</p>'


def passage(one: Passage) -> Marked:
    stretches: list[tuple[str, str | None]] = []
    done = 0
    for mention, kind in sorted(zip(one.mentions, MARKS, strict=True), key=lambda pair: pair[0].offset):
        end = max(done, mention.end)
        stretches += [
            (one.text[done : mention.offset], None),
            (one.text[max(done, mention.offset) : end], kind),
        ]
        done = end
    return Marked([*stretches, (one.text[done:], None)])


def cut(run: PronounRun, one: Passage, length: int) -> Marked:
    """What the run's first encoder would see of a passage, in `length` pieces."""
    tuned, frozen = run.load_encoders()
    encoder = [*tuned.values(), *(extractor.encoder for extractor in frozen.values())][0]
    pieces = pieces_of([one], encoder, length)
    kinds = dict(zip(pieces.marks[0].tolist(), MARKS, strict=True))
    return Marked(
        [(f" {piece}", kinds.get(place)) for place, piece in enumerate(encoder.spelt(pieces.rows[0]))]
    )


def head_curves(run: PronounRun) -> Picture | None:
    return charts.learning_curves({name: folds[0].history for name, folds in run.train_heads().items()})


def tuning_curves(run: PronounRun) -> Picture | None:
    runs = ((name, n, one) for name, outcomes in run.fine_tune().items() for n, one in enumerate(outcomes, 1))
    return charts.learning_curves({f"{name}, run {n}": one.history for name, n, one in runs})


def losses(run: PronounRun) -> Picture:
    validation = run.blend()
    opinions = validation.opinions | {"the blend": validation.probabilities}
    labels = labels_of(validation.passages)
    values = {name: log_loss(labels, opinion) for name, opinion in opinions.items()}
    return charts.bars("Log loss on the held-out passages", values, "{x:.2f}")


def confusion(run: PronounRun) -> Picture:
    validation = run.blend()
    counts = np.zeros((3, 3), int)
    np.add.at(counts, (labels_of(validation.passages), validation.probabilities.argmax(axis=1)), 1)
    picture, axes = canvas("Held-out passages", "answer", "label", size=(3.8, 3.2))
    axes.imshow(counts, cmap="Blues", vmin=0, vmax=2 * counts.max())
    axes.set(xticks=range(3), yticks=range(3), xticklabels=CLASSES, yticklabels=CLASSES)
    for (label, answer), count in np.ndenumerate(counts):
        axes.text(answer, label, f"{count:,}", ha="center", va="center")
    return picture

"""How much each word moved a question's probability: the change when it is left out."""

from dataclasses import dataclass

from insincere.errors import InputError
from insincere.pipeline.model import Model
from insincere.report.templates import TEMPLATES

BAR = 20  # characters on either side
MOST_WORDS = 2000  # each costs one prediction of the whole text


@dataclass(frozen=True, repr=False)
class Explanation:
    probability: float
    threshold: float
    effects: list[tuple[str, float]]  # each word, and what it adds to the probability

    @property
    def verdict(self) -> str:
        answer = "insincere" if self.probability > self.threshold else "sincere"
        return f"Probability {self.probability:.3f}: {answer} at threshold {self.threshold:.3g}"

    @property
    def largest(self) -> float:
        """The scale of bars and colours; specks are not blown up to fill it."""
        return max(0.05, *(abs(effect) for _, effect in self.effects))

    def __repr__(self) -> str:
        lines = [self.verdict, "", f"{'':7}{'more sincere':>{BAR}}|more insincere"]
        for word, effect in self.effects:
            bar = "#" * round(BAR * abs(effect) / self.largest)
            left, right = (bar, "") if effect < 0 else ("", bar)
            shown = "".join(letter if letter.isprintable() else "?" for letter in word)
            lines.append(f"{effect:+z.3f} {left:>{BAR}}|{right:<{BAR}} {shown}")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return TEMPLATES.get_template("explanation.html").render(explanation=self)


def explain(model: Model, text: str) -> Explanation:
    words = text.encode(errors="replace").decode().split()
    if not 0 < len(words) <= MOST_WORDS:
        raise InputError(f"The question has {len(words):,} words; expected 1 to {MOST_WORDS:,}.")
    without = [" ".join(words[:place] + words[place + 1 :]) for place in range(len(words))]
    whole, *others = model.probabilities([" ".join(words), *without]).tolist()
    effects = [(word, whole - other) for word, other in zip(words, others, strict=True)]
    return Explanation(whole, model.threshold, effects)

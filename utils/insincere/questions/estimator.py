"""The method as a scikit-learn classifier of strings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from insincere.errors import InputError, quoted
from insincere.inference.explain import Explanation, explain
from insincere.inference.model import Model
from insincere.inference.saved import load_model, save_model
from insincere.progress import say, silent, using
from insincere.settings import Settings
from insincere.tables.cells import as_cell
from insincere.tables.dataset import Dataset, as_texts
from insincere.tables.label_values import read_values
from insincere.tables.labels import Label
from insincere.tables.options import TableOptions
from insincere.tables.reader import Remembered, text_column_of

if TYPE_CHECKING:
    from insincere.questions.recipes import Recipe


class Classifier(ClassifierMixin, BaseEstimator):
    """A classifier of texts: into two classes or more, or by several labels at once.

    `X` is a list of strings, or a data frame with a column of them. The parameters that are not listed
    here mean what the options of `insincere run` do.

    Args:
        recipe: A built-in recipe's name, a TOML file, a dict with such a file's contents, or a `Recipe`.
        positive: The label to flag. By default 1, True, "yes" or "insincere". Between other labels no
            class is flagged: thresholds then apply to the rarer, and the usual one is 0.5.
        text_column: The column of texts in a data frame. By default the one that it was fitted on, or
            one with a usual name.
        verbose: Whether to log its progress.
    """

    def __init__(
        self,
        recipe: "str | Path | Mapping[str, Any] | Recipe" = "kernel",
        *,
        vectors: str | Path | Sequence[str | Path] | None = None,
        encoders: str | Path | None = None,
        seed: int = 0,
        seeds: int = 1,
        folds: int | None = None,
        refit: bool = False,
        threshold: float | None = None,
        min_precision: float | None = None,
        time_budget: float | None = None,
        ray: str | None = None,
        positive: Label | None = None,
        text_column: str | None = None,
        verbose: bool = True,
        fairness: bool = True,
        identity_terms: str | Path | None = None,
    ) -> None:
        self.recipe = recipe
        self.vectors = vectors
        self.encoders = encoders
        self.seed = seed
        self.seeds = seeds
        self.folds = folds
        self.refit = refit
        self.threshold = threshold
        self.min_precision = min_precision
        self.time_budget = time_budget
        self.ray = ray
        self.positive = positive
        self.text_column = text_column
        self.verbose = verbose
        self.fairness = fairness
        self.identity_terms = identity_terms

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Train, and return itself.

        Args:
            X: The texts.
            y: Their labels, classes, or shares of raters from 0 to 1; or a table with a column for each of
                several labels. None or NaN is a missing label, and a row with none is skipped.
            sample_weight: How much each row counts.
            groups: A name for each row, such as its author's. Validation keeps a group on one side.
        """
        from insincere.questions.data import Data
        from insincere.questions.recipes import Recipe
        from insincere.questions.result import Result
        from insincere.questions.run import train
        from insincere.questions.training import fit_on_all_rows
        from insincere.questions.validation import choose_threshold
        from insincere.runs.runner import Runner

        settings = self._settings()
        with using(silent, not self.verbose):
            texts, column = self._texts(X, Remembered())
            labels, targets = read_values(y, self.positive)
            if labels.assumed and len(labels) == 1:
                say(f"Thresholds apply to {quoted(labels.names[0])}. Name the label to flag with `positive`.")
            rows = _with_roles(Dataset.of(texts, targets), sample_weight, groups)
            if skipped := np.sum(~rows.is_labelled):
                say(f"Skipped {skipped:,} rows that have no label.")
            data = Data(
                labels,
                rows.take(rows.is_labelled).without_weightless(),
                columns=Remembered(text_column=column),
            )
            runner = Runner(None, settings.ray, settings.time_budget)
            validation = train(Recipe.load(settings.recipe), settings, data, runner)
            decision = choose_threshold(validation, settings.threshold, settings.min_precision)
            final = fit_on_all_rows(validation.trained, runner)
            self.model_ = Result(settings, validation, decision, final).model
        return self

    @property
    def classes_(self) -> np.ndarray:
        """The labels or classes, sorted; or the names of several labels, in the order of `y`'s columns."""
        return self.model_.labels.classes

    @property
    def positive_(self) -> Label | None:
        """With one yes-or-no label, that which a probability above the threshold gets; else None."""
        return self.model_.labels.positive

    @property
    def threshold_(self) -> float | np.ndarray:
        """The `threshold` parameter if set, even after fitting; else the model's own."""
        return self.model_.labels.as_threshold(self.fitted_model().thresholds)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each text's probabilities, in the order of `classes_`."""
        return self.fitted_model().labels.as_proba(self._probabilities(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each text's label, or its row of labels, in the words of the training labels."""
        model = self.fitted_model()
        return model.labels.decode(model.flags(self._probabilities(X)))

    def explain(self, text: str, label: Label | None = None) -> Explanation:
        """How much each word moved this text's log-odds of `label`, or else of the likeliest one."""
        return explain(self.fitted_model(), as_texts([text])[0], label)

    def save(self, folder: str | Path) -> None:
        """Write the model into `folder`, for `insincere.load` and the command."""
        save_model(self.fitted_model(), Path(folder))

    def fitted_model(self) -> Model:
        """`model_`, at the `threshold` parameter if that is set."""
        check_is_fitted(self)
        return self.model_.at(None if self.threshold is None else self._settings().threshold)

    def _probabilities(self, X: ArrayLike) -> np.ndarray:
        model = self.fitted_model()
        with using(silent, not self.verbose):
            return model.probabilities(self._texts(X, model.columns)[0])

    def _settings(self) -> Settings:
        values = {name: value for name, value in vars(self).items() if name in Settings.model_fields}
        del values["positive"]
        # A parameter grid hands over NumPy's numbers.
        return Settings.parse({k: v.item() if isinstance(v, np.generic) else v for k, v in values.items()})

    def _texts(self, X: Any, remembered: Remembered) -> tuple[list[str], str | None]:
        """The texts, and the name of their column if they have one."""
        if hasattr(X, "iloc") and X.ndim == 2:
            options = TableOptions(text_column=self.text_column)
            X = X.iloc[:, text_column_of(list(X.columns), options, remembered)]
        elif getattr(X, "ndim", 1) == 2 and X.shape[1] == 1:
            X = X[:, 0]
        if isinstance(X, Mapping) or not hasattr(X, "__iter__"):
            raise InputError("X must be a list, series or column of texts.")
        name = getattr(X, "name", None)
        return as_texts(X), name if isinstance(name, str) else None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.classifier_tags.multi_label = True
        return tags


def _with_roles(rows: Dataset, sample_weight: ArrayLike | None, groups: ArrayLike | None) -> Dataset:
    for name, values in ("sample_weight", sample_weight), ("groups", groups):
        if values is not None and np.shape(values) != (len(rows),):
            raise InputError(
                f"{name} has the shape {np.shape(values)}; expected one value a text, ({len(rows)},)."
            )
    if sample_weight is not None:
        weights = np.asarray(sample_weight, float)
        for row in np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))[:1]:
            raise InputError(
                f"Row {row + 1:,} of sample_weight is {weights[row]}; expected a weight of 0 or more."
            )
        rows = replace(rows, weights=weights)
    return rows if groups is None else rows.grouped_by(list(map(as_cell, np.asarray(groups, object))))


def load(folder: str | Path) -> Classifier:
    """Open a saved model, or the model of a run's folder, as a fitted `Classifier`."""
    model = load_model(Path(folder))
    classifier = Classifier(model.recipe)
    classifier.model_ = model
    return classifier

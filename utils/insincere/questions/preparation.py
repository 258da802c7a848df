"""The stages before training: from a recipe and tables to folds that learners can read."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from insincere.ensemble.splits import Fold
from insincere.errors import InputError
from insincere.fairness.terms import Term, read_terms
from insincere.inference.drift import describe_counts, input_counts
from insincere.inference.preprocessing import Preprocessor, Windows
from insincere.learners import Examples, Resources
from insincere.progress import say
from insincere.questions.data import Data
from insincere.questions.folds import make_folds
from insincere.questions.recipes import Recipe
from insincere.questions.resources import count_words, distinct_training_texts, find_resources, load_resources
from insincere.runs.runner import Runner
from insincere.settings import Settings
from insincere.text.batches import length_limit, window_size
from insincere.text.characters import plain_text
from insincere.text.documents import Documents
from insincere.text.language import english_share, is_english
from insincere.text.repair import Speller
from insincere.text.treebank import tokenise
from insincere.vectors.finding import Origin
from insincere.vectors.word_vectors import Coverage

REFUSE_BELOW, WARN_BELOW = 0.5, 0.9  # shares of the running words that have a vector
ENOUGH_IF_NOT_ENGLISH = 0.95
EVAL_ROWS = 2000  # the most held-out rows that are scored after every epoch
NEEDS_VALIDATION = "min_precision needs held-out rows, and this recipe has none; add --folds 5."


@dataclass(frozen=True, eq=False)
class Plan:
    """A recipe as it will run here, on this data."""

    settings: Settings
    recipe: Recipe
    data: Data
    folds: list[Fold]
    origins: dict[str, tuple[str, Origin]]  # for each set of vectors that it wants, the one that serves
    notes: list[str]  # where the run departs from the recipe
    terms: list[Term]  # that name an identity


@dataclass(frozen=True, eq=False)
class Split:
    """One fold's rows, as the learners read them."""

    plan: Plan
    fold: Fold
    resources: Resources
    preprocessor: Preprocessor
    labelled: Documents  # of every labelled row
    test: Windows
    counts: Counter[str]  # of unusual texts, over all tables

    @cached_property
    def train(self) -> Examples:
        return self.examples(self.fold.train)

    @cached_property
    def held_out(self) -> Windows:
        return self.preprocessor.windows(self.labelled.take(self.fold.held_out))

    @cached_property
    def coverage(self) -> dict[str, Coverage]:
        """Of the training rows, by each set of vectors that serves."""
        sets = {used: self.resources.vectors[wanted] for wanted, (used, _) in self.plan.origins.items()}
        return {name: vectors.coverage(self.train.documents.tokens) for name, vectors in sets.items()}

    def examples(self, rows: np.ndarray) -> Examples:
        """Labelled rows to learn from. A long one loses its middle, since its label is for the whole."""
        dataset, documents = self.plan.data.labelled, self.labelled.take(rows)
        weights = dataset.weights[rows, None] / dataset.weights.mean() * ~np.isnan(dataset.targets[rows])
        targets = np.nan_to_num(dataset.targets[rows])
        return Examples(documents.cut(self.preprocessor.length), targets, weights.astype(np.float32))

    def eval_set(self, held_out: np.ndarray) -> Examples:
        """Enough of these rows for a learning curve."""
        return self.examples(held_out[:: math.ceil(len(held_out) / EVAL_ROWS) or 1])


def make_plan(recipe: Recipe, settings: Settings, data: Data) -> Plan:
    """Check that a recipe can run, and split the rows.

    Raises:
        InputError: If something that it needs is missing, or the rows are too few.
    """
    check_recipe(recipe, settings)
    if threshold := settings.threshold or settings.min_precision:
        data.labels.at_one_threshold(threshold)  # refuses classes
    folds = make_folds(data, recipe.holdout, settings.folds)
    terms = read_terms(settings.identity_terms)
    recipe, notes = _for_the_language(recipe, data.train.texts)
    origins, stand_ins = find_resources(recipe, settings, data)
    for note in (notes := notes + stand_ins):
        say(note)
    return Plan(settings, recipe.with_seeds(settings.seeds), data, folds, origins, notes, terms)


def check_recipe(recipe: Recipe, settings: Settings) -> None:
    if settings.min_precision and not (
        recipe.holdout or settings.folds or settings.validation or settings.fold_column
    ):
        raise InputError(NEEDS_VALIDATION)


def prepare(plan: Plan, runner: Runner) -> list[Split]:
    """Load the word vectors, and repair and tokenise the texts: one `Split` for each fold.

    Raises:
        InputError: If the vectors are damaged or do not suit the texts, or a member cannot be built.
    """
    recipe, data = plan.recipe, plan.data
    with runner.meter.measuring("vectors"):
        plan, by_fold, speller = _resources_and_speller(plan, runner)
    with runner.meter.measuring("tokens"):
        # Where nobody has said which label to flag, an empty text has no safe answer.
        preprocessor = Preprocessor(0, None, data.labels.assumed, speller)
        labelled = preprocessor.documents(data.labelled.texts)
        test = preprocessor.documents(data.test.texts)
        lengths = labelled.tokens.lengths[: len(data.train)]
        length = recipe.length or length_limit(lengths)
        window = min(length, window_size(lengths[data.train.labels == 1])) if recipe.windows else None
        preprocessor = replace(preprocessor, length=length, window=window)
        counts = input_counts(labelled, preprocessor, by_fold[0])
        counts.update(input_counts(test, preprocessor, by_fold[0]))
        windows = preprocessor.windows(test)
        prepared = [
            Split(plan, fold, resources, preprocessor, labelled, windows, counts)
            for fold, resources in zip(plan.folds, by_fold, strict=True)
        ]
        _check_coverage(prepared[0])
    say(f"{len(labelled) + len(test):,} texts: {describe_counts(counts)}.")
    with runner.meter.measuring("architectures"):
        for learner in recipe.learners:
            learner.fingerprint(by_fold[0], runner.cache)  # a fault in the last one should not cost an hour
    return prepared


def _for_the_language(recipe: Recipe, texts: list[str]) -> tuple[Recipe, list[str]]:
    """The tagger and the usual encoders know only English."""
    if recipe.published_parts_only or is_english(texts):
        return recipe, []
    members = [member.for_other_languages() for member in recipe.members]
    changes = {
        f"the encoder {new.needs.encoder}" if new.needs.encoder else "no tagger": None
        for old, new in zip(recipe.members, members, strict=True)
        if new != old
    }
    note = f"The texts are not English: its commonest words are {english_share(texts):.1%} of theirs."
    return recipe.replace(members=members), [f"{note} Using {' and '.join(changes)}."] if changes else []


def _why_vectors_do_not_suit(plan: Plan, resources: Resources, training: Documents) -> str | None:
    """A note, if vectors that the user did not choose know too little, and the texts' own must serve."""
    settings, is_corpus = plan.settings, any(origin == "corpus" for _, origin in plan.origins.values())
    if settings.vectors or settings.competition or plan.recipe.published_parts_only or is_corpus:
        return None
    sample = training.take(np.arange(0, len(training), 1 + len(training) // 5000))
    found = [vectors.coverage(sample.tokens) for vectors in dict.fromkeys(resources.vectors.values())]
    best = max(found, key=lambda one: one.known, default=None)
    # English sets hold many foreign words, though with little meaning in them.
    if not best or best.known >= (REFUSE_BELOW if is_english(sample.texts) else ENOUGH_IF_NOT_ENGLISH):
        return None
    return (
        f"Training word vectors on the texts, since {best.origin} knows only {best.known:.0%} of their "
        "words. Vectors for their language, named with --vectors FILE, may do better."
    )


def _resources_and_speller(plan: Plan, runner: Runner) -> tuple[Plan, list[Resources], Speller | None]:
    """The speller needs the vectors' words, so those are chosen after only the repairs that need none."""
    recipe, texts = plan.recipe, plan.data.labelled.texts
    documents = Documents.of(list(map(plain_text, texts)) if recipe.repair else texts)
    training = [distinct_training_texts(plan.data, documents, fold) for fold in plan.folds]
    vocabulary = count_words(training)
    terms = tokenise([form for term in plan.terms for form in term]).words
    by_fold = load_resources(
        recipe, plan.origins, plan.settings.encoders, training, vocabulary, terms, runner.cache
    )
    if note := _why_vectors_do_not_suit(plan, by_fold[0], training[0]):
        say(note)
        origins: dict[str, tuple[str, Origin]] = dict.fromkeys(plan.origins, ("corpus", "corpus"))
        return _resources_and_speller(replace(plan, origins=origins, notes=[*plan.notes, note]), runner)
    if not recipe.repair:
        return plan, by_fold, None
    pretrained = [
        by_fold[0].vectors[name] for name, (_, origin) in plan.origins.items() if origin != "corpus"
    ]
    known = chain.from_iterable(vectors.words for vectors in pretrained)
    return plan, by_fold, Speller.fit(vocabulary, known)


def _check_coverage(split: Split) -> None:
    for name, one in split.coverage.items():
        say(f"Vectors ({name}): {one.origin}, with {one.known:.1%} of the running words.")
    known = max((1 if name == "corpus" else one.known for name, one in split.coverage.items()), default=1)
    advice = (
        f"The vectors know only {known:.0%} of the words in the texts. If the texts are not English, name "
        "vectors for their language with --vectors FILE, or use --vectors corpus."
    )
    if known < REFUSE_BELOW:
        raise InputError(advice)
    if known < WARN_BELOW:
        say(advice)

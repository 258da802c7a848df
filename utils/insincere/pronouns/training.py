"""The stages that train: the members, then the stacker. Each reading, fit and scoring is a cached job."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from insincere.encoders.backend import Weights
from insincere.encoders.pretrained import PretrainedEncoder, load_encoders
from insincere.ensemble.splits import Fold, k_folds
from insincere.errors import InputError
from insincere.progress import Epoch, say
from insincere.pronouns.blend import averaged
from insincere.pronouns.extraction import Extractor, States
from insincere.pronouns.finetuned import TunedRun, train_run
from insincere.pronouns.frozen import FrozenPredictor, train_head
from insincere.pronouns.heads import Head, graph_of, training_key
from insincere.pronouns.passages import CLASSES, Passage, labels_of, pages_of
from insincere.pronouns.reading import PronounData
from insincere.pronouns.recipes import FineTuned, Frozen, Member, PronounRecipe
from insincere.pronouns.stacker import STACKER, Stacker, import_lightgbm, train_stacker
from insincere.runs.provenance import code_key
from insincere.runs.runner import Job, Runner
from insincere.settings import PronounSettings
from insincere.storage.packing import digest

FEWEST_PAGES_PER_FOLD = 3
CODE = ("pronouns", "encoders", "text")  # the subpackages that a job's result depends on
HEAD_RESULT: Any = tuple[Weights, list[Epoch]]
RUN_RESULT: Any = tuple[PretrainedEncoder, Weights, list[Epoch]]
STACKER_RESULT: Any = tuple[Stacker, np.ndarray]
NO_ROWS = np.zeros((0, len(CLASSES)))


@dataclass(frozen=True, eq=False)
class PronounPlan:
    """All that is settled before anything trains."""

    recipe: PronounRecipe
    settings: PronounSettings
    data: PronounData
    folds: list[Fold]
    encoders: dict[str, PretrainedEncoder]  # those to tune
    extractors: dict[str, Extractor]  # the frozen ones
    graphs: dict[str, bytes]  # each member's head
    keys: dict[str, str]  # for each member, a digest of its settings and of the head that they build

    def seed(self, job: str) -> int:
        return int(digest(self.settings.seed, job)[:7], 16)


@dataclass(frozen=True, eq=False)
class Trained:
    """A member or the stacker, and its probabilities."""

    predictor: Any  # a FrozenPredictor, a list of TunedRun, or a Stacker
    out_of_fold: np.ndarray  # (training rows, classes); not a number in rows that it never held out
    test: np.ndarray
    histories: list[list[Epoch]]  # one for each fold or run
    seconds: float


@dataclass(frozen=True, eq=False)
class Ensemble:
    """What has been trained so far, by name."""

    plan: PronounPlan
    frozen: dict[str, Trained]
    finetuned: dict[str, Trained]
    stacker: Trained | None = None

    @property
    def members(self) -> dict[str, Trained]:
        return self.frozen | self.blended

    @property
    def blended(self) -> dict[str, Trained]:
        """The stacker stands in for the heads: it has weighed them on more rows than a run holds out."""
        return ({STACKER: self.stacker} if self.stacker else self.frozen) | self.finetuned


def make_plan(
    recipe: PronounRecipe, settings: PronounSettings, data: PronounData, runner: Runner
) -> PronounPlan:
    """Split the rows, load the encoders and build each head once, so that a faulty one fails early."""
    folds = page_folds(data.train, recipe.folds)
    if recipe.stacker_trials:
        import_lightgbm()  # now, and not after the encoders have read every passage
    with runner.meter.measuring("encoders"):
        encoders = load_encoders([member.encoder for member in recipe.members], settings.encoders)
        extractors = {
            name: Extractor.of(name, encoders[name], layers, recipe.frozen_length)
            for name, layers in recipe.frozen_layers.items()
        }
        graphs, keys = {}, {}
        for member in recipe.members:
            if isinstance(member, Frozen):
                width = extractors[member.encoder].width(member.reads, member.layers)
            else:
                width = encoders[member.encoder].width
            graphs[member.name], keys[member.name] = _graph_and_key(member, width)
    to_tune = {member.encoder: encoders[member.encoder] for member in recipe.finetuned}
    return PronounPlan(recipe, settings, data, folds, to_tune, extractors, graphs, keys)


def page_folds(passages: Sequence[Passage], count: int) -> list[Fold]:
    """Stratified folds, in which passages from one page, or with no URL and one text, stay together."""
    pages = pages_of(passages)
    if (found := len(set(pages))) < (needed := FEWEST_PAGES_PER_FOLD * count):
        raise InputError(f"The training rows come from {found} pages; {count} folds need {needed}.")
    return k_folds(labels_of(passages), pages, count)


def fit_members(plan: PronounPlan, runner: Runner) -> Ensemble:
    """Train the recipe's members in order. Each also scores the test table.

    Args:
        plan: From `make_plan`.
        runner: Members that would not end within its time budget are left out, except the first.
    """
    states: dict[str, list[States]] = {}  # by encoder; empty if there was no time to read with it
    frozen, finetuned = {}, {}
    with runner.meter.measuring("members"):
        for member in plan.recipe.members:
            run_tasks = partial(_in_budget, runner, member.name, member is plan.recipe.members[0])
            if isinstance(member, FineTuned):
                runs = range(len(member.lengths))
                if fits := run_tasks([partial(_fit_run, member, run, plan, runner) for run in runs]):
                    finetuned[member.name] = _joined_runs(fits)
            elif isinstance(member, Frozen):
                if member.encoder not in states:
                    states[member.encoder] = run_tasks(_extraction_tasks(member.encoder, plan, runner))
                elif not states[member.encoder]:
                    say(f"Left out {member.name}: it would not end within the time budget.")
                read = states[member.encoder]
                if read and (fits := run_tasks(_head_tasks(member, read, plan, runner))):
                    frozen[member.name] = _joined_heads(member, fits)
    return Ensemble(plan, frozen, finetuned)


def fit_stacker(ensemble: Ensemble, runner: Runner) -> Ensemble:
    """Add the stacker, if the recipe has one and it fits the time budget."""
    plan, heads, trials = ensemble.plan, ensemble.frozen.values(), ensemble.plan.recipe.stacker_trials
    if not trials or not heads:
        return ensemble
    seed = plan.seed(STACKER)

    def task() -> Trained:
        inputs = plan.data.corrected, np.dstack([head.out_of_fold for head in heads])
        key = digest(code_key(*CODE), *inputs, *(fold.held_out for fold in plan.folds), trials, seed)
        job = Job(key, STACKER_RESULT, partial(train_stacker, *inputs, plan.folds, trials, seed))
        (stacker, out_of_fold), seconds = runner.run(job, STACKER, f"Trained {STACKER} over {trials} trials")
        rows = plan.data.test
        test = stacker.probabilities(rows, np.dstack([head.test for head in heads])) if rows else NO_ROWS
        return Trained(stacker, out_of_fold, test, [], seconds)

    with runner.meter.measuring(STACKER):
        return replace(ensemble, stacker=next(iter(_in_budget(runner, STACKER, False, [task])), None))


def _graph_and_key(member: Member, width: int) -> tuple[bytes, str]:
    try:
        graph, in_training = graph_of(member.build, width), training_key(member.build, width)
    except Exception as error:  # the user's own code, torch and ONNX Runtime share no narrower class
        cause = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
        raise InputError(f"member {member.name} cannot be built: {cause}.") from error
    # Without `lengths`, so that more runs can be added to finished ones.
    schedule = member.model_dump(include=type(member).model_fields.keys() - {"body", "encoder", "lengths"})
    return graph, digest(code_key(*CODE), graph, in_training, schedule)


def _in_budget(runner: Runner, name: str, required: bool, tasks: Sequence[Callable[[], Any]]) -> list[Any]:
    """The results of all the tasks, or of none."""
    return dict(runner.run_in_budget({name: tasks}, keep_first=required)).get(name, [])


def _extraction_tasks(name: str, plan: PronounPlan, runner: Runner) -> list[Callable[[], States]]:
    """For the training rows, and for the test rows if any. The keys owe nothing to labels or seeds."""
    extractor, what = plan.extractors[name], f"the vectors of {name}"

    def task(rows: list[Passage], half: bool) -> States:
        settings = extractor.encoder.key, extractor.layers, extractor.length, half
        key = digest(code_key(*CODE), settings, _unlabelled(rows))
        job = Job(key, States, partial(extractor, rows, half), exclusive=True)
        return runner.run(job, what, f"Extracted {what} for {len(rows):,} passages")[0]

    tables = (plan.data.train, True), (plan.data.test, False)
    return [partial(task, rows, half) for rows, half in tables if rows]


def _head_tasks(
    member: Frozen, states: list[States], plan: PronounPlan, runner: Runner
) -> list[Callable[[], Trained]]:
    features, *test = (one.features(member.reads, member.layers) for one in states)
    labels = labels_of(plan.data.corrected)
    key = digest(plan.keys[member.name], features, labels)

    def task(number: int, fold: Fold) -> Trained:
        seed = plan.seed(name := f"{member.name}, fold {number}")
        fit = partial(train_head, member, features, labels, fold, seed)
        job = Job(digest(key, fold.held_out, seed), HEAD_RESULT, fit, exclusive=True)
        (weights, history), seconds = runner.run(job, name, f"Trained {name}")
        head = Head(plan.graphs[member.name], weights)
        out_of_fold = np.full((len(labels), 3), np.nan)
        out_of_fold[fold.held_out] = head.probabilities(features[fold.held_out])
        return Trained(head, out_of_fold, head.probabilities(*test) if test else NO_ROWS, [history], seconds)

    return [partial(task, *numbered) for numbered in enumerate(plan.folds, 1)]


def _fit_run(member: FineTuned, number: int, plan: PronounPlan, runner: Runner) -> Trained:
    """Training and scoring are keyed apart, so new rows to score retrain nothing."""
    fold, length, encoder = plan.folds[number], member.lengths[number], plan.encoders[member.encoder]
    train, held_out = ([plan.data.corrected[row] for row in rows] for rows in (fold.train, fold.held_out))
    seed = plan.seed(name := f"{member.name}, run {number + 1}")
    key = digest(plan.keys[member.name], encoder.key, length, _unlabelled(train), labels_of(train), seed)
    job = Job(key, RUN_RESULT, partial(train_run, member, encoder, length, train, seed), exclusive=True)
    (tuned, weights, history), seconds = runner.run(job, name, f"Trained {name}")
    run = TunedRun(tuned, length, Head(plan.graphs[member.name], weights))
    scorer = replace(run)  # a copy, whose torch module is freed on return

    def scores(rows: list[Passage]) -> np.ndarray:
        job = Job(digest(key, _unlabelled(rows)), np.ndarray, partial(scorer.probabilities, rows), True)
        return runner.run(job, f"the scores of {name}", f"Scored {len(rows):,} passages with {name}")[0]

    out_of_fold = np.full((len(plan.data.train), 3), np.nan)
    out_of_fold[fold.held_out] = scores(held_out)
    return Trained(
        run, out_of_fold, scores(plan.data.test) if plan.data.test else NO_ROWS, [history], seconds
    )


def _joined_runs(fits: list[Trained]) -> Trained:
    """One member, from its folds or runs. No two of them hold out the same row."""
    return Trained(
        [fit.predictor for fit in fits],
        np.fmax.reduce([fit.out_of_fold for fit in fits]),
        averaged([fit.test for fit in fits]),
        [fit.histories[0] for fit in fits],
        sum(fit.seconds for fit in fits),
    )


def _joined_heads(member: Frozen, fits: list[Trained]) -> Trained:
    joined = _joined_runs(fits)
    predictor = FrozenPredictor(member.encoder, member.reads, list(member.layers), joined.predictor)
    return replace(joined, predictor=predictor)


def _unlabelled(passages: Sequence[Passage]) -> list[object]:
    return [(passage.text, passage.mentions) for passage in passages]

"""The subcommands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Exit, Option, Typer

import insincere
from insincere.cli import options as o
from insincere.cli import pronouns
from insincere.errors import InputError

if TYPE_CHECKING:
    from insincere.settings import Settings

app = Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.add_typer(pronouns.app, name="pronouns")


def _show_version(asked: bool) -> None:
    if asked:
        print(insincere.__version__)
        raise Exit


@app.callback()
def overview(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Learn to spot insincere questions."""


@app.command()
def run(
    context: Context,
    input_dir: Annotated[
        Path, Argument(metavar="INPUT", help="A folder with train.csv, or a labelled table.")
    ],
    output_dir: o.OutFolder,
    recipe: o.Recipe = "kernel",
    vectors: o.Vectors = None,
    encoders: o.Encoders = None,
    seed: o.Seed = 0,
    seeds: o.Seeds = 1,
    refit: o.Refit = False,
    time_budget: o.TimeBudget = None,
    ray: o.Ray = None,
    folds: o.Folds = None,
    validation: o.Validation = None,
    threshold: o.Threshold = None,
    min_precision: o.MinPrecision = None,
    test: o.Test = None,
    text_column: o.TextColumn = None,
    label_column: o.LabelColumn = None,
    id_column: o.IdColumn = None,
    positive: o.Positive = None,
    encoding: o.Encoding = None,
    identity_terms: o.IdentityTerms = None,
    hide_text: o.HideText = False,
) -> None:
    """Train on labelled questions; write a submission, a model and a report."""
    settings = _settings(context)
    insincere.Run(settings).save()


@app.command()
def demo(
    context: Context,
    output_dir: o.OutFolder = Path("output"),
    recipe: o.Recipe = "kernel",
    vectors: o.Vectors = None,
    seed: o.Seed = 0,
) -> None:
    """Do the same on the built-in, model-labelled sample."""
    settings = _settings(context)
    insincere.Run(settings).save()


@app.command()
def predict(
    context: Context,
    model: o.ModelFolder,
    table: o.TableFile,
    out: o.OutFile = None,
    keep_columns: Annotated[bool, Option("--keep-columns", help="Carry the other columns along.")] = False,
    threshold: o.Threshold = None,
    text_column: o.TextColumn = None,
    id_column: o.IdColumn = None,
    encoding: o.Encoding = None,
) -> None:
    """Score a table of any size: a CSV of id, probability and prediction."""
    from insincere.pipeline.model import Model
    from insincere.pipeline.saved import load_model
    from insincere.pipeline.scoring import write_predictions
    from insincere.tables.questions import QuestionReader
    from insincere.tables.writing import csv_output

    settings = _settings(context)
    with csv_output(out, table) as file:
        loaded = load_model(model, Model)
        loaded.threshold = settings.threshold or loaded.threshold
        write_predictions(loaded, QuestionReader(table, settings, earlier=loaded.reading), file, keep_columns)


@app.command()
def evaluate(
    context: Context,
    model: o.ModelFolder,
    table: o.TableFile,
    choose_threshold: Annotated[
        bool, Option("--choose-threshold", help="Find the threshold with the best F1 on these rows.")
    ] = False,
    save: Annotated[bool, Option("--save", help="Store the new threshold in the model.")] = False,
    threshold: o.Threshold = None,
    min_precision: o.MinPrecision = None,
    text_column: o.TextColumn = None,
    label_column: o.LabelColumn = None,
    id_column: o.IdColumn = None,
    positive: o.Positive = None,
    encoding: o.Encoding = None,
) -> None:
    """Judge a model on labelled rows, and perhaps give it a new threshold."""
    from insincere.pipeline.scoring import evaluate

    settings = _settings(context)
    ways = sum(map(bool, (choose_threshold, threshold, min_precision)))
    if ways > 1 or (save and not ways):
        raise InputError("Give one of --choose-threshold, --min-precision and --threshold.")
    for line in evaluate(model, table, settings, choose_threshold, save):
        print(line)


@app.command()
def explain(model: o.ModelFolder, question: str) -> None:
    """Show how much each word moved a question's probability."""
    from insincere.pipeline.model import Model
    from insincere.pipeline.saved import load_model
    from insincere.report.explain import explain

    print(explain(load_model(model, Model), question))


@app.command()
def compare(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Folders of finished runs.")],
) -> None:
    """Tabulate runs, and say which differences are beyond noise."""
    from insincere.report.compare import compare

    print(compare(runs))


@app.command()
def bundle(
    context: Context,
    out: o.OutFolder,
    kernel_id: Annotated[
        str | None,
        Option("--id", metavar="USER/NAME", help="By default, your Kaggle name and insincere-RECIPE."),
    ] = None,
    recipe: o.Recipe = "kernel",
    encoders: o.Encoders = None,
    seed: o.Seed = 0,
    seeds: o.Seeds = 1,
    refit: o.Refit = True,
    time_budget: o.TimeBudget = 120,
    ray: o.Ray = None,
    folds: o.Folds = None,
    threshold: o.Threshold = None,
    min_precision: o.MinPrecision = None,
    hide_text: o.HideText = False,
) -> None:
    """Write a self-contained notebook for Kaggle: by default two hours, with a refit if it fits."""
    from insincere.kaggle.bundle import write_bundle

    write_bundle(out, _settings(context), kernel_id)


@app.command()
def fetch(out: o.OutFolder = Path("input")) -> None:
    """Download the competition's files, about 6 GB."""
    from insincere.kaggle.fetch import fetch

    fetch(out)


def _settings(context: Context) -> "Settings":
    """The command's options, checked."""
    given: dict[str, Any] = context.params
    fields = insincere.Settings.model_fields
    return insincere.Settings.parse({name: given[name] for name in given if name in fields})

"""The subcommands."""

import json
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Exit, Option, Typer

import insincere
from insincere.cli import options as o
from insincere.cli import pronouns
from insincere.errors import InputError, require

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
        list[Path],
        Argument(
            metavar="INPUT...",
            help="A folder with train.csv, or a labelled table; then any later tables, whose labels win.",
        ),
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
    sheet: o.Sheet = None,
    no_header: o.NoHeader = False,
    weight_column: o.WeightColumn = None,
    group_column: o.GroupColumn = None,
    fold_column: o.FoldColumn = None,
    fairness: o.Fairness = True,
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
    force: o.Force = False,
    keep_columns: Annotated[bool, Option("--keep-columns", help="Carry the other columns along.")] = False,
    threshold: o.Threshold = None,
    text_column: o.TextColumn = None,
    id_column: o.IdColumn = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    no_header: o.NoHeader = False,
) -> None:
    """Score a table of any size: each row's id, probability and predicted label."""
    from insincere.inference.predict import predict_table
    from insincere.inference.saved import load_model

    settings, loaded = _settings(context), load_model(_for_scoring(model))
    predict_table(loaded.at(settings.threshold), table, settings, out, keep_columns, force)


@app.command()
def evaluate(
    context: Context,
    model: o.ModelFolder,
    table: o.TableFile,
    against: Annotated[
        Path | None, Option(metavar="OLD", help="Say whether MODEL is better than this older one.")
    ] = None,
    by: Annotated[str | None, Option(metavar="COLUMN", help="Break the scores down by its values.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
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
    sheet: o.Sheet = None,
    no_header: o.NoHeader = False,
) -> None:
    """Judge a model on labelled rows, and perhaps give it a new threshold."""
    from insincere.inference.saved import load_model, store_thresholds
    from insincere.questions.evaluation import evaluate

    settings = _settings(context)
    ways = sum(map(bool, (choose_threshold, threshold, min_precision)))
    if ways > 1 or (save and not ways):
        raise InputError("Give one of --choose-threshold, --min-precision and --threshold.")
    loaded = load_model(_for_scoring(model))
    old = load_model(_for_scoring(against)) if against else None
    found = evaluate(loaded, table, settings, old, by)
    new = found.scored.decide(settings.threshold, settings.min_precision)
    found = replace(found, new=found.scored.for_f1(loaded.thresholds) if choose_threshold else new)
    if found.new and save:
        store_thresholds(model, found.new.thresholds)
    if as_json:
        print(json.dumps(found.record(), indent=2))
        return
    print(*found.lines(), sep="\n")
    if found.new:
        print("Stored it in the model." if save else "Add --save to store it in the model.")


@app.command()
def suggest(
    context: Context,
    model: o.ModelFolder,
    table: o.TableFile,
    count: Annotated[int, Option("-n", metavar="N", help="How many rows to pick.")] = 200,
    out: o.OutFile = None,
    force: o.Force = False,
    text_column: o.TextColumn = None,
    label_column: o.LabelColumn = None,
    id_column: o.IdColumn = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    no_header: o.NoHeader = False,
) -> None:
    """Pick the unlabelled rows that are most worth labelling, without near copies."""
    from insincere.inference.saved import load_model
    from insincere.inference.suggest import suggest
    from insincere.tables.writing import table_writer

    settings, loaded = _settings(context), load_model(_for_scoring(model))
    # No file counts as an earlier output: someone may have labelled its rows.
    with table_writer(out, table, force=force, own_columns=None) as writer:
        writer.write(suggest(loaded, table, settings, count))


@app.command()
def distil(
    context: Context,
    model: o.ModelFolder,
    input_dir: Annotated[list[Path], Argument(metavar="TABLE...", help="Texts, with labels or without.")],
    output_dir: o.OutFolder,
    variants: Annotated[
        int | None, Option(metavar="N", min=0, help="How many more texts to make by changing words [20000].")
    ] = None,
    recipe: Annotated[str, Option(metavar="NAME|FILE", help="The student's.")] = "student",
    vectors: o.Vectors = None,
    seed: o.Seed = 0,
    threshold: o.Threshold = None,
    min_precision: o.MinPrecision = None,
    text_column: o.TextColumn = None,
    label_column: o.LabelColumn = None,
    id_column: o.IdColumn = None,
    positive: o.Positive = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    no_header: o.NoHeader = False,
    fairness: o.Fairness = True,
    identity_terms: o.IdentityTerms = None,
    hide_text: o.HideText = False,
) -> None:
    """Train a small model on MODEL's probabilities; write it with a report."""
    from insincere.questions.distillation import distil
    from insincere.settings import MOST_VARIANTS

    distil(model, _settings(context), MOST_VARIANTS if variants is None else variants)


@app.command()
def explain(
    model: o.ModelFolder,
    question: str,
    label: Annotated[
        str | None, Option(metavar="NAME", help="Which of several labels or classes; else the likeliest.")
    ] = None,
) -> None:
    """Show how much each word moved a question's log-odds."""
    from insincere.inference.explain import explain
    from insincere.inference.saved import load_model

    print(explain(load_model(_for_scoring(model)), question, label))


@app.command()
def serve(
    context: Context,
    model: o.ModelFolder,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="0.0.0.0 lets other machines connect.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", help="0 takes any free one.")] = 8000,
    threshold: o.Threshold = None,
) -> None:
    """Score texts over HTTP, with a page to try a question."""
    require("serve", "The service", "fastapi", "uvicorn")
    from insincere.service import serve

    serve(_for_scoring(model), host, port, _settings(context).threshold)


@app.command()
def compare(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Folders of finished runs.")],
) -> None:
    """Tabulate runs, and say which differences are beyond noise."""
    from insincere.runs.compare import task_of

    module = "questions.comparison" if task_of(runs) == "questions" else "pronouns.evaluation"
    print(import_module(f"insincere.{module}").compare(runs))


@app.command()
def export(
    model: o.ModelFolder,
    out: o.OutFolder,
    name: Annotated[str, Option("--name", metavar="NAME", help="The package's name, to import it by.")],
) -> None:
    """Write a model as a wheel that scores without this project, and print its path."""
    from insincere.export.package import export_model

    print(export_model(model, out, name))


@app.command()
def bundle(
    context: Context,
    out: o.OutFolder,
    kernel_id: Annotated[
        str | None,
        Option("--id", metavar="USER/NAME", help="By default, your Kaggle name and insincere-RECIPE."),
    ] = None,
    notebook: Annotated[
        Path | None, Option(metavar="FILE", help="Your edited notebook; by default ./kernel.ipynb, if any.")
    ] = None,
    attach: Annotated[
        list[str] | None,
        Option(metavar="HANDLE", help="A Kaggle data set or model that holds an encoder; may be repeated."),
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
    fairness: o.Fairness = True,
    hide_text: o.HideText = False,
) -> None:
    """Write a self-contained notebook for Kaggle: by default two hours, with a refit if it fits."""
    from insincere.kaggle.bundle import write_bundle

    write_bundle(out, _settings(context), kernel_id, notebook, attach or ())


@app.command()
def fetch(out: o.OutFolder = Path("input")) -> None:
    """Download the competition's files, about 6 GB."""
    from insincere.kaggle.fetch import fetch

    fetch(out)


def _for_scoring(model: Path) -> Path:
    """A tagger needs spaCy, which would take a second and 200 MB to import torch if that is installed."""
    if (model / "tagger").is_dir() or (model / "model/tagger").is_dir():
        from insincere.text.tags import keep_torch_out_of_spacy

        keep_torch_out_of_spacy()
    return model


def _settings(context: Context) -> "Settings":
    """The command's options, checked."""
    given: dict[str, Any] = dict(context.params)
    labels = given.get("label_column") or [None]
    given["label_column"] = labels if labels[1:] else labels[0]
    fields = insincere.Settings.model_fields
    return insincere.Settings.parse({name: given[name] for name in given if name in fields})

"""The parts that are written here although a library has them, each beside the library's.

python benchmarks/libraries.py INPUT --rows 200000
"""

import argparse
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import numpy as np
import spacy
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold

from insincere import Linear, Recipe, Settings
from insincere.ensemble.splits import k_folds
from insincere.learners import Examples, Resources
from insincere.questions.data import read_data
from insincere.questions.preparation import make_plan, prepare
from insincere.runs.runner import Runner
from insincere.text import tags


def report(part: str, ours: Callable[[], object], theirs: Callable[[], object]) -> None:
    costs = []
    for work in ours, theirs:
        started = time.process_time()
        work()
        seconds = time.process_time() - started
        tracemalloc.start()  # in a second run, since tracing slows Python down
        work()
        costs.append(f"{seconds:.2f} s, {tracemalloc.get_traced_memory()[1] >> 20:,} MB")
        tracemalloc.stop()
    print(f"{part:<16}ours {costs[0]:<22}the library's {costs[1]}", flush=True)


def scikit_learns_linear(train: Examples, resources: Resources) -> object:
    tokens = train.documents.tokens
    words = TfidfVectorizer(
        tokenizer=str.split, token_pattern=None, ngram_range=(1, 2), min_df=2, binary=True
    )
    terms = words.fit_transform(map(" ".join, tokens.lists()))
    table = resources.vectors["glove"].lookup(tokens.words).astype(np.float32)
    means = (
        sparse.csr_array((np.float32(1 / tokens.lengths[tokens.rows]), tokens.ids, tokens.offsets)) @ table
    )
    features = sparse.hstack([terms, sparse.csr_array(means)], "csr", np.float32)
    return LogisticRegression(C=1 / Linear().penalty, max_iter=500).fit(features, train.targets[:, 0])


def main(folder: Path, rows: int) -> None:
    settings, runner = Settings(input_dir=folder), Runner()
    split = prepare(make_plan(Recipe(members=[Linear()]), settings, read_data(settings, runner)), runner)[0]
    train = split.train.take(np.resize(np.arange(len(split.train)), rows))
    report(
        "linear member",
        lambda: Linear().fit(train, train, split.resources, 0),
        lambda: scikit_learns_linear(train, split.resources),
    )
    labels, groups = train.targets[:, 0].astype(int), np.arange(rows)
    report(
        "grouped folds",
        lambda: k_folds(labels, groups, 5),
        lambda: list(StratifiedGroupKFold(5).split(labels, labels, groups)),
    )
    tagger = tags.Tagger.installed()
    nlp = spacy.load(tags.PACKAGE, exclude=["parser", "ner", "lemmatizer"])
    tokens, some = train.documents.tokens, np.arange(rows // 20)
    report(
        "tags, a 20th",
        lambda: tagger.tag(tokens.take(some)),
        lambda: [
            doc.to_array("POS")
            for doc in nlp.pipe(spacy.tokens.Doc(nlp.vocab, row) for row in tokens.take(some).lists())
        ],
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=200_000)
    main(**vars(parser.parse_args()))

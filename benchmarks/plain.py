"""The yardstick: the published method with none of this package's economies.

    python benchmarks/plain.py INPUT OUT [--batch 256] [--prepare-only]

INPUT is laid out like the competition, with its vector files unpacked. Texts are tokenised one by one and
padded to 50 tokens, the vector files are parsed in Python, the whole embedding is tuned, and every member
scores every test row. Only the layers and the `classic` schedule come from the package.
"""

import argparse
import json
import os
import time
from collections import Counter
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from nltk.tokenize.treebank import TreebankWordTokenizer

from insincere import Network, Recipe
from insincere.text.symbols import SYMBOLS

Rows = list[list[str]]

CLASSIC = Recipe.load("classic")
WORDS, LENGTH, WIDTH = 100_000, 50, 300
FILES = {"glove": "glove*.txt", "paragram": "paragram*.txt", "news": "GoogleNews*.bin"}

os.environ["TF_NUM_INTRAOP_THREADS"] = "0"  # TensorFlow's own choice, not the package's
seconds: dict[str, float] = {}


@contextmanager
def clock(stage: str) -> Iterator[None]:
    started = time.monotonic()
    yield
    seconds[stage] = round(time.monotonic() - started, 1)


def split_rows(texts: list[str]) -> Rows:
    treebank, rows = TreebankWordTokenizer(), []
    for text in texts:
        for symbol in SYMBOLS[:300]:
            text = text.replace(symbol, f" {symbol} ")
        rows.append(treebank.tokenize(text))
    return rows


def numbered(rows: Rows) -> tuple[np.ndarray, list[str]]:
    """Padded ids, and the words that 1, 2, 3 and so on stand for."""
    words = [word for word, _ in Counter(token for row in rows for token in row).most_common(WORDS - 1)]
    number = {word: n + 1 for n, word in enumerate(words)}
    ids = np.zeros((len(rows), LENGTH), np.int32)
    for line, row in zip(ids, rows, strict=True):
        known = [number[token] for token in row if token in number][-LENGTH:]
        line[LENGTH - len(known) :] = known
    return ids, words


def read_set(path: Path, only: Container[str] | None) -> dict[str, np.ndarray]:
    if path.suffix == ".bin":
        from gensim.models import KeyedVectors

        return KeyedVectors.load_word2vec_format(path, binary=True)
    with path.open(encoding="utf-8", errors="ignore", newline="\n") as file:
        entries = (line.rsplit(" ", WIDTH) for line in file)
        return {
            entry[0]: np.array(entry[1:], np.float32) for entry in entries if not only or entry[0] in only
        }


def embedding(folder: Path, name: str, words: list[str]) -> np.ndarray:
    """As published, GloVe is filtered to the corpus while it is read, and the others are read whole."""
    with clock(f"vectors {name}"):
        vectors = read_set(
            next((folder / "embeddings").rglob(FILES[name])), set(words) if name == "glove" else None
        )
        table = np.zeros((WORDS, WIDTH), np.float32)
        for row, word in zip(table[1:], (pair.split()[0] for pair in words), strict=False):
            row[:] = next((vectors[one] for one in (word, word.lower(), word.title()) if one in vectors), 0)
        return table


def tagged(rows: Rows) -> Rows:
    import spacy

    nlp = spacy.load("en_core_web_sm", exclude=["parser", "ner", "lemmatizer"])
    docs = nlp.pipe(spacy.tokens.Doc(nlp.vocab, row) for row in rows)
    return [[f"{token.text} {token.pos_}" for token in doc] for doc in docs]


def trained(
    spec: Network, table: np.ndarray, ids: np.ndarray, labels: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    from insincere.networks.backend import keras
    from insincere.networks.graphs import build

    lookup = keras.layers.Embedding(*table.shape, weights=[table])
    network = build(spec.graph(WIDTH))
    model = keras.Sequential([keras.Input((LENGTH,), dtype="int32"), lookup, network])
    for epochs, learner in (spec.epochs, network), (spec.embedding_epochs, lookup):
        if epochs:
            network.trainable, lookup.trainable = learner is network, learner is lookup
            model.compile("adam", keras.losses.BinaryCrossentropy(from_logits=True))
            model.fit(ids, labels, spec.batch, epochs, verbose=0)
    return lambda others: 1 / (1 + np.exp(-model.predict(others, 2048, verbose=0)[:, 0]))


def main(folder: Path, out: Path, batch: int | None, prepare_only: bool) -> None:
    with clock("tables and tokens"):
        train, test = (
            pd.read_csv(folder / name, dtype=str, keep_default_na=False) for name in ("train.csv", "test.csv")
        )
        rows = split_rows([*train.question_text, *test.question_text])
        labels = train.target.to_numpy("f")
        ids, words = numbered(rows)
    if prepare_only:
        for name in FILES:
            embedding(folder, name, words)
        return

    gate, *members = (spec.replace(batch=batch or spec.batch) for spec in (CLASSIC.gate, *CLASSIC.members))
    glove = embedding(folder, "glove", words)
    with clock("gate"):
        gate_scores = trained(gate, glove, ids[: len(train)], labels)(ids[: len(train)])
    kept = np.flatnonzero(gate_scores > np.quantile(gate_scores, CLASSIC.gating.drop))
    used = np.r_[kept, len(train) : len(rows)]
    with clock("tags"):
        pair_ids, pairs = numbered(tagged([rows[row] for row in used]))
    scores = []
    for spec in members:
        own, table = (pair_ids, embedding(folder, spec.vectors, pairs)) if spec.tagged else (ids[used], glove)
        with clock(spec.name):
            scores.append(trained(spec, table, own[: len(kept)], labels[kept])(own[len(kept) :]))
    blend = np.average(scores, axis=0, weights=[spec.weight for spec in members])
    answers = test[["qid"]].assign(probability=blend, prediction=(blend > CLASSIC.threshold).astype(int))
    out.mkdir(parents=True, exist_ok=True)
    answers.to_csv(out / "probabilities.csv", index=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--batch", type=int, help="one batch size for every network")
    parser.add_argument("--prepare-only", action="store_true", help="stop after tokens and vectors")
    main(**vars(parser.parse_args()))
    print(json.dumps(seconds))

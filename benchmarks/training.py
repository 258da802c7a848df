"""Training speed from token ids, beside Keras's `fit` on rows padded to 50 tokens.

    KERAS_BACKEND=torch PYTHONPATH=utils python benchmarks/training.py --rows 350000

It needs no data and no installation: only Keras, a back end, pydantic and tqdm. The ids are random, in
rows as long as those that pass the gate. Each of `kernel`'s members trains alone, for two epochs, and the
second is timed. On a GPU under torch, a profile also shows whether cuDNN ran.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from insincere.networks import backend
from insincere.networks.assembly import build
from insincere.networks.backend import keras
from insincere.recipes import Network, load_recipe
from insincere.text.tokens import Tokens, offsets_of
from insincere.training.loops import on_device, train
from insincere.training.schedule import phases

WORDS, WIDTH, PADDED = 100_000, 300, 50
RNG = np.random.default_rng(0)
TABLE = RNG.normal(0, 0.4, (WORDS, WIDTH)).astype(np.float16)


def ours(spec: Network, rows: int) -> Callable[[], object]:
    lengths = np.clip(RNG.lognormal(2.8, 0.5, rows), 3, 64).astype(int)
    tokens = Tokens([], RNG.integers(WORDS, size=lengths.sum(), dtype=np.int32), offsets_of(lengths))
    network, phase = build(spec, WIDTH, mixed=backend.ON_GPU), replace(phases(spec, rows)[0], epochs=2)
    return train(
        network, spec.name, phase, tokens, [on_device(TABLE)], RNG.integers(2, size=rows), RNG
    ).__next__


def padded(spec: Network, rows: int) -> Callable[[], object]:
    lookup = keras.layers.Embedding(WORDS, WIDTH, weights=[TABLE.astype(np.float32)], trainable=False)
    model = keras.Sequential([keras.Input((PADDED,), dtype="int32"), lookup, build(spec, WIDTH)])
    model.compile("adam", keras.losses.BinaryCrossentropy(from_logits=True))
    ids, labels = RNG.integers(WORDS, size=(rows, PADDED)), RNG.integers(2, size=rows)
    return lambda: model.fit(ids, labels, phases(spec, rows)[0].batch, verbose=0)


def second_epoch(epoch: Callable[[], object]) -> float:
    epoch()
    started = time.monotonic()
    epoch()
    return time.monotonic() - started


def cudnn_ran(spec: Network) -> bool:
    import torch

    with torch.profiler.profile() as profile:
        ours(spec, 500)()
    return any("cudnn_rnn" in event.key for event in profile.key_averages())


def main(rows: int) -> None:
    print(backend.device_notice())
    for spec in load_recipe("kernel").members:
        short, long = (second_epoch(way(spec, rows)) for way in (ours, padded))
        line = f"{spec.name}: {short:.1f} s an epoch, padded {long:.1f} s, {long / short:.1f} times as fast"
        profiled = backend.ON_GPU and backend.NAME == "torch" and spec.body != "dpcnn"
        print(line + (f"; cuDNN ran: {cudnn_ran(spec)}" if profiled else ""), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=4000)
    main(parser.parse_args().rows)

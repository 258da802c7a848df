"""NLTK's Treebank tokens, worked out once for each distinct chunk between spaces."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from insincere.text.symbols import space_symbols
from insincere.text.tokens import Tokens, offsets_of, spans

# Stands between chunks. Treebank leaves it whole, and no chunk can hold it, since ~ is a symbol.
DIVIDER = "a~a"
CHUNKS_A_CALL = 2000
# Treebank treats an apostrophe differently at the very start or end of a text.
EDGE_APOSTROPHE = r"^[\pZ\pC\pM]*['\x{2018}\x{2019}\x{2bc}]|['\x{2018}\x{2019}\x{2bc}][\pZ\pC\pM]*$"


def tokenise(texts: Sequence[str]) -> Tokens:
    from nltk.tokenize.treebank import TreebankWordTokenizer

    treebank = TreebankWordTokenizer().tokenize
    pool = pa.system_memory_pool()  # Arrow's own would keep what a large table needed
    column = pa.array(texts, pa.large_string(), memory_pool=pool)
    edgy = pc.match_substring_regex(column, EDGE_APOSTROPHE)
    column = pc.if_else(edgy, "", column, memory_pool=pool)  # "" is one, empty, chunk
    chunked = pc.utf8_split_whitespace(column, memory_pool=pool)
    encoded = pc.dictionary_encode(chunked.flatten(), memory_pool=pool)
    chunk_ids, row_starts = encoded.indices.to_numpy().copy(), chunked.offsets.to_numpy()
    del column, chunked

    chunks, pieces = encoded.dictionary.to_pylist(), []
    for start in range(0, len(chunks), CHUNKS_A_CALL):
        spaced = map(space_symbols, chunks[start : start + CHUNKS_A_CALL])
        tokens = treebank(f" {DIVIDER} ".join(["", *spaced, ""]))
        pieces += [piece.split() for piece in " ".join(tokens).split(DIVIDER)[1:-1]]
    for row in pc.indices_nonzero(edgy).to_pylist():
        chunk_ids[row_starts[row]] = len(pieces)
        pieces.append(treebank(space_symbols(texts[row])))
    return _expand(pieces, chunk_ids, row_starts)


def _expand(pieces: list[list[str]], chunk_ids: np.ndarray, row_starts: np.ndarray) -> Tokens:
    """Replace each chunk in each row by its tokens."""
    words = sorted(set(chain.from_iterable(pieces)))
    index = {word: position for position, word in enumerate(words)}
    piece_ids = np.array([index[word] for piece in pieces for word in piece], np.int32)
    sizes = np.array([len(piece) for piece in pieces], np.int32)
    lengths = sizes[chunk_ids]
    ids = piece_ids[spans(offsets_of(sizes)[chunk_ids], lengths)]
    return Tokens(words, ids, offsets_of(lengths)[row_starts])

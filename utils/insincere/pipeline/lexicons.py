"""The vectors stage: one lexicon for each set that the recipe uses, checked for coverage."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

import numpy as np
from platformdirs import user_cache_path

from insincere.errors import InputError, listed
from insincere.pipeline.provenance import code_key, stamp
from insincere.progress import say
from insincere.recipes import Recipe
from insincere.storage.archives import Source
from insincere.storage.store import DiskStore, Store, digest
from insincere.text.tokens import Tokens
from insincere.vectors import sources
from insincere.vectors.coverage import Coverage
from insincere.vectors.finding import Origin
from insincere.vectors.lexicon import Lexicon

REFUSE_BELOW, WARN_BELOW = 0.5, 0.9
SAVED_BYTES = 180_000_000  # of vectors; with its members a model stays near 250 MB
SAVED_FIRST = 60_000  # of the commonest words, ahead of the test rows' rare ones


def load_lexicons(
    recipe: Recipe, origins: dict[str, Origin], tokens: Tokens, store: Store, key: str
) -> dict[str, Lexicon]:
    words = [tokens.words[word] for word in tokens.commonest(recipe.vocabulary)]
    wanted = cache(partial(sources.spellings, words))
    reserve = recipe.reserve_a_set

    def load(name: str) -> Lexicon:
        match origins[name]:
            case "corpus":
                return sources.from_corpus(tokens)
            case "minilm":
                return sources.from_encoder()
            case str():
                lexicon = sources.from_spacy(wanted(), reserve)
            case source:
                lexicon = sources.from_file(source, wanted(), reserve, hashed_digits=name == "news")
        return lexicon.trimmed(words, reserve)

    def kept(name: str) -> Lexicon:
        origin = origins[name]
        if not isinstance(origin, Source):
            return store.keep(Lexicon, digest(key, origin, recipe.vocabulary, reserve), partial(load, name))
        return _cached(name, digest(code_key(), stamp(origin), reserve, words), partial(load, name))

    return {name: kept(name) for name in recipe.vector_names}


def _cached(name: str, key: str, load: Callable[[], Lexicon]) -> Lexicon:
    """The user's cache holds the last reading of each set, so that a sweep reads its gigabytes once."""
    shelf = DiskStore(user_cache_path("insincere") / name)
    with suppress(OSError):  # a run can do without the cache
        if lexicon := shelf.get(Lexicon, key):
            return lexicon
    lexicon = load()
    with suppress(OSError):
        shelf.folder.mkdir(0o700, parents=True, exist_ok=True)  # its words are those of the user's texts
        shelf.sweep()
        shelf.prune()
        shelf.put(key, lexicon)
    return lexicon


def for_saving(
    lexicons: dict[str, Lexicon], recipe: Recipe, tokens: Tokens, labelled: int
) -> dict[str, Lexicon]:
    """Within a bounded size. The test rows' words stay if they fit, so that their scores repeat."""
    if sum(lexicon.matrix.nbytes for lexicon in lexicons.values()) <= SAVED_BYTES:
        return lexicons
    test = tokens.take(np.arange(labelled, len(tokens)))
    words = [tokens.words[word] for word in tokens.commonest(SAVED_FIRST)]
    words += [test.words[word] for word in test.commonest(None)]
    most_rows = SAVED_BYTES // sum(lexicon.matrix[:1].nbytes for lexicon in lexicons.values())
    return {name: one.trimmed(words, recipe.reserve_a_set, most_rows) for name, one in lexicons.items()}


def check_coverage(coverage: dict[str, Coverage]) -> None:
    for name, one in coverage.items():
        say(f"Vectors ({name}): {one.origin}, with {one.known:.1%} of the running words.")
    best = max(coverage.values(), key=lambda one: one.known)
    advice = (
        f"The vectors know only {best.known:.0%} of the words in the texts; they lack "
        f"{listed(word for word, _ in best.unknown[:3])}. If the texts are not English, name "
        "vectors for their language with --vectors FILE, or use --vectors corpus."
    )
    if best.known < REFUSE_BELOW:
        raise InputError(advice)
    if best.known < WARN_BELOW:
        say(advice)

"""The vectors stage: one lexicon for each set that the recipe uses, checked for coverage."""

from functools import cache, partial

import numpy as np

from insincere.errors import InputError, listed
from insincere.pipeline.provenance import stamp
from insincere.progress import say
from insincere.recipes import Recipe
from insincere.storage.store import Store, digest
from insincere.text.tokens import Tokens
from insincere.vectors import sources
from insincere.vectors.coverage import Coverage
from insincere.vectors.finding import Origin
from insincere.vectors.lexicon import Lexicon

REFUSE_BELOW, WARN_BELOW = 0.5, 0.9
MOST_SAVED_WORDS = 60_000  # of the labelled rows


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

    return {
        name: store.keep(Lexicon, digest(key, name, stamp(origins[name]), reserve), partial(load, name))
        for name in recipe.vector_names
    }


def for_saving(
    lexicons: dict[str, Lexicon], recipe: Recipe, tokens: Tokens, labelled: int
) -> dict[str, Lexicon]:
    """Without the rarest training words. The test rows' all stay, so that their scores repeat."""
    training = tokens.take(np.arange(labelled))
    if len(training.words) <= MOST_SAVED_WORDS:
        return lexicons
    words = [training.words[word] for word in training.commonest(MOST_SAVED_WORDS)]
    words += tokens.take(np.arange(labelled, len(tokens))).words
    return {name: lexicon.trimmed(words, recipe.reserve_a_set) for name, lexicon in lexicons.items()}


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

"""What the learners share: word vectors, the tagger and encoders.

All of it follows from the training rows alone. So validation and the test table see just what a new
text will see, and a saved model gives its run's own scores.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from platformdirs import user_cache_path

from insincere.encoders.pretrained import load_encoders
from insincere.ensemble.splits import Fold, first_rows
from insincere.errors import InputError, require
from insincere.learners import Resources
from insincere.questions.data import Data
from insincere.questions.recipes import Recipe
from insincere.runs.cache import Cache
from insincere.runs.provenance import code_key
from insincere.settings import Settings, recipe_name
from insincere.storage.archives import Source
from insincere.storage.packing import digest
from insincere.text import tags
from insincere.text.documents import Documents
from insincere.vectors import sources
from insincere.vectors.finding import Origin, assign, find_vectors
from insincere.vectors.word_vectors import WordVectors

FEWEST_TEXTS = 3  # a word that fewer training texts hold may be private, so no model stores it
RESERVE, MOST_RESERVE = 180_000, 400_000  # common words for each set of vectors, and for all
MOST_VECTOR_BYTES = 180_000_000  # with its members, a model then stays near 250 MB


def find_resources(
    recipe: Recipe, settings: Settings, data: Data
) -> tuple[dict[str, tuple[str, Origin]], list[str]]:
    """Check that what the recipe needs is at hand, without loading it.

    Returns:
        For each set of vectors that it wants, the name and the origin of the one that will serve; and
        notes on where the run departs from the recipe.
    """
    needs = [learner.needs for learner in recipe.learners]
    name = recipe_name(settings.recipe)
    notes = []
    if any(one.encoder for one in needs):
        require("encoders", f"The {name} recipe", "torch", "transformers")
    wanted = list(dict.fromkeys(one.vectors for one in needs if one.vectors))
    origins: dict[str, Origin] = {}
    if data.teacher and data.teacher.vectors and not settings.vectors:
        origins = dict.fromkeys(wanted[:1], data.teacher.vectors)
    elif wanted:
        origins = find_vectors(settings.vectors, data.folder)
    serving = assign(wanted, origins, recipe.published_parts_only or settings.competition)
    if absent := [wanted for wanted, used in serving.items() if wanted != used]:
        used = " and ".join(dict.fromkeys(serving[wanted] for wanted in absent))
        notes.append(f"Using the {used} vectors in place of {', '.join(absent)}.")
    if any(one.tagger for one in needs) and not tags.tagger_installed():
        how = f"Install it with: {tags.INSTALL}"
        if recipe.published_parts_only:
            raise InputError(f"The {name} recipe needs the tagger {tags.PACKAGE}. {how}")
        notes.append(f"The tagger {tags.PACKAGE} is missing, so members train untagged. {how}")
    return {wanted: (used, origins[used]) for wanted, used in serving.items()}, notes


def load_resources(
    recipe: Recipe,
    origins: dict[str, tuple[str, Origin]],
    encoders_folder: Path | None,
    training: Sequence[Documents],
    vocabulary: dict[str, int],
    also_wanted: Iterable[str],
    run_cache: Cache,
) -> list[Resources]:
    """The resources of each fold. Folds share all but corpus vectors.

    Args:
        origins: From `find_resources`.
        training: Each fold's distinct training texts.
        vocabulary: From `count_words`.
        also_wanted: Other words to find vectors for.
    """
    sets, words = dict(origins.values()), [*also_wanted, *list(vocabulary)[: recipe.vocabulary]]
    reserve = min(RESERVE * len(sets), MOST_RESERVE) if recipe.reserve is None else recipe.reserve
    reserve //= max(1, len(sets))
    spellings = cache(partial(sources.spellings, words))

    def read(name: str, origin: Origin) -> WordVectors:
        if origin == "minilm":
            return sources.from_encoder()
        if isinstance(origin, WordVectors):
            vectors = origin
        elif isinstance(origin, Source):
            vectors = sources.from_file(origin, spellings(), reserve, hashed_digits=name == "news")
        else:
            vectors = sources.from_spacy(spellings(), reserve)
        return vectors.trimmed(words, reserve, MOST_VECTOR_BYTES // (vectors.width * len(sets))).quantised()

    @cache
    def pretrained(name: str) -> WordVectors:
        key = digest(code_key("vectors"), _stamp(sets[name]), reserve, len(sets), words)
        if isinstance(sets[name], Source):
            return _from_user_cache(name, key, partial(read, name, sets[name]))
        return run_cache.get_or_compute(key, WordVectors, partial(read, name, sets[name]))

    @cache
    def trained(texts: Documents) -> WordVectors:
        train = partial(sources.from_corpus, texts.tokens, FEWEST_TEXTS)
        return run_cache.get_or_compute(digest(code_key("vectors"), texts.key), WordVectors, train)

    needs = [learner.needs for learner in recipe.learners]
    names = [one.encoder for one in needs if one.encoder]
    encoders = load_encoders(names, encoders_folder) if names else {}
    tagged = any(one.tagger for one in needs) and tags.tagger_installed()
    tagger = (
        run_cache.get_or_compute(code_key("text"), tags.Tagger, tags.Tagger.installed) if tagged else None
    )
    return [
        Resources(
            {
                wanted: trained(texts) if origin == "corpus" else pretrained(used)
                for wanted, (used, origin) in origins.items()
            },
            tagger,
            encoders,
            frozenset(vocabulary),
        )
        for texts in training
    ]


def distinct_training_texts(data: Data, documents: Documents, fold: Fold) -> Documents:
    return documents.take(fold.train[first_rows(data.labelled.hashes[fold.train])])


def count_words(training: Sequence[Documents]) -> dict[str, int]:
    """The words that are no secret in any fold, commonest first, with the fewest texts that hold each."""
    counts = [
        {
            word: n
            for word, n in zip(texts.tokens.words, texts.tokens.row_counts().tolist(), strict=True)
            if n >= FEWEST_TEXTS
        }
        for texts in training
    ]
    fewest = {
        word: min(one[word] for one in counts) for word in counts[0] if all(word in one for one in counts)
    }
    return dict(sorted(fewest.items(), key=lambda item: -item[1]))


def _stamp(origin: Origin) -> object:
    """Tells one vector file from another without reading its gigabytes."""
    if isinstance(origin, str):
        return origin
    if isinstance(origin, WordVectors):
        return origin.key
    status = origin.path.stat()
    return str(origin.path.resolve()), origin.member, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _from_user_cache(name: str, key: str, read: "partial[WordVectors]") -> WordVectors:
    """The user's cache holds the last reading of each set, so that a sweep reads its gigabytes once."""
    user_cache = Cache(user_cache_path("insincere") / name)
    with suppress(OSError):  # a run can do without it
        if vectors := user_cache.get(key, WordVectors):
            return vectors
    vectors = read()
    with suppress(OSError):
        user_cache.prune(spare_bytes=0)
        user_cache.put(key, WordVectors, vectors)
    return vectors

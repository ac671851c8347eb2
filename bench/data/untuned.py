"""Dense sets of many sizes and shapes, beyond the four main ones. A name is SOURCE-SIZE."""

from collections.abc import Callable
from functools import partial

import numpy as np

from bench.arrays import Vectors
from bench.data.dense import DenseSet, load_dense, save_dense
from bench.paths import filling

QUERY_COUNT = 200
TRUTH_DEPTH = 1000
_SIZES = {"1k": 1000, "100k": 100_000, "1M": 1_000_000}


def _points(count: int) -> Vectors:
    """Clumps of very different sizes in three dimensions, like places on a map."""
    random = np.random.default_rng(0)
    centres, spreads = random.uniform(size=(500, 3)), random.lognormal(-4.5, 1, (500, 1))
    own = random.integers(500, size=count)
    return (centres[own] + spreads[own] * random.standard_normal((count, 3))).astype(np.float32)


def _curved(count: int, dimension: int, query_shift: float = 0) -> Vectors:
    """Overlapping topics in 24 hidden directions, bent into many dimensions, with some noise."""
    random = np.random.default_rng(dimension)

    def normal(shape: tuple[int, ...]) -> Vectors:
        return random.standard_normal(shape, np.float32)

    hidden = normal((1000, 24))[random.integers(1000, size=count)] + 0.7 * normal((count, 24))
    rows = np.tanh(hidden @ normal((24, dimension)) / 5) + 0.1 * normal((count, dimension))
    rows[:QUERY_COUNT] += query_shift * normal((dimension,))
    return np.asarray(rows)


def _tokens(count: int, model: str, tensor: str) -> Vectors:
    """A language model's embeddings of its own vocabulary."""
    from huggingface_hub import hf_hub_download
    from safetensors import safe_open

    with safe_open(hf_hub_download(model, "model.safetensors"), "numpy") as file:
        rows = file.get_tensor(f"{tensor}.word_embeddings.weight")
    return np.asarray(np.random.default_rng(0).permutation(rows)[:count])


_MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_BERT = "google-bert/bert-base-multilingual-cased"
_SOURCES: dict[str, tuple[Callable[[int], Vectors], str]] = {
    "points3": (_points, "l2"),
    "curved100": (partial(_curved, dimension=100), "l2"),
    "tokens384": (partial(_tokens, model=_MINILM, tensor="embeddings"), "cosine"),
    "tokens768": (partial(_tokens, model=_BERT, tensor="bert.embeddings"), "inner_product"),
    "shifted1536": (partial(_curved, dimension=1536, query_shift=0.5), "cosine"),
}

UNTUNED_SETS = (
    *(f"{source}-{size}" for size in ("1k", "100k") for source in _SOURCES),
    "points3-1M",
    "curved100-1M",
)


def load_untuned(name: str) -> DenseSet:
    """Other names and paths are those of load_dense()."""
    source, _, size = name.partition("-")
    if source in _SOURCES and size in _SIZES and not DenseSet(name).folder.exists():
        make, metric = _SOURCES[source]
        queries, base = np.split(make(QUERY_COUNT + _SIZES[size]), [QUERY_COUNT])
        with filling(DenseSet(name).folder) as draft:
            save_dense(base, queries, metric, draft, TRUTH_DEPTH)
    return load_dense(name)

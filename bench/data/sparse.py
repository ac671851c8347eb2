"""The sparse data set: BM25 weights of dictionary text, searched by inner product."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.data.dense_recipes import QUERY_COUNT
from bench.data.dictionary import definitions
from bench.data.truth import Truth, joined, smallest
from bench.paths import CACHE, filling

SPARSE_SETS = ("terms",)
_BM25_K1, _BM25_B = 1.2, 0.75


@dataclass(frozen=True)
class SparseSet:
    """`base` and `queries` are SciPy CSR arrays of float32."""

    name: str
    folder: Path
    base: Any
    queries: Any
    truth: Truth
    metric: str = "inner_product"


def load_sparse(name: str) -> SparseSet:
    from scipy.sparse import load_npz

    if name not in SPARSE_SETS:
        raise SystemExit(f"{name} is not one of {', '.join(SPARSE_SETS)}")
    folder = CACHE / "data" / name
    if not folder.exists():
        with filling(folder) as draft:
            _make_terms(draft)
    base, queries = load_npz(folder / "base.npz"), load_npz(folder / "queries.npz")
    return SparseSet(name, folder, base, queries, Truth.load(folder))


def _make_terms(folder: Path) -> None:
    from scipy.sparse import save_npz

    counts = _term_counts(definitions())
    counts = counts[np.random.default_rng(0).permutation(counts.shape[0])]
    base, queries = counts[QUERY_COUNT:], counts[:QUERY_COUNT]

    # A row carries the saturated term frequency and a query the IDF: their product is BM25.
    rows_with_term = np.bincount(base.indices, minlength=base.shape[1])
    idf = np.log1p((base.shape[0] - rows_with_term + 0.5) / (rows_with_term + 0.5))
    queries.data = idf[queries.indices].astype(np.float32)
    lengths = base.sum(axis=1)
    damping = _BM25_K1 * (1 - _BM25_B + _BM25_B * lengths / lengths.mean())
    base.data *= (_BM25_K1 + 1) / (base.data + np.repeat(damping, np.diff(base.indptr)))

    postings = base.T.tocsr().astype(np.float64)
    groups = (queries[start : start + 100] for start in range(0, QUERY_COUNT, 100))
    joined([smallest(-(group @ postings).toarray()) for group in groups]).save(folder)
    save_npz(folder / "base.npz", base)
    save_npz(folder / "queries.npz", queries)


def _term_counts(texts: list[str]) -> Any:
    from scipy.sparse import csr_array

    vocabulary: dict[str, int] = {}
    documents = [words for text in texts if (words := re.findall(r"[a-z]{2,}", text.lower()))]
    terms = [vocabulary.setdefault(word, len(vocabulary)) for words in documents for word in words]
    rows = np.repeat(np.arange(len(documents), dtype=np.int32), list(map(len, documents)))
    return csr_array((np.ones(len(terms), np.float32), (rows, np.array(terms, np.int32))))

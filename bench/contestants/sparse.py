"""nearmost and its peers on sparse vectors.

Each library takes a sparse query in a form of its own. So the harness hands out query numbers, and
an adapter looks up the form that it made beforehand.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import numpy as np

from bench.arrays import Ids
from bench.contestants import Contestant, K, OpenIndex, Request, Save, Search
from bench.contestants.nearmost import Nearmost
from bench.data.sparse import SparseSet, load_sparse
from bench.data.truth import Truth

_FIELD = "vector"
_LARGEST_INSERT = 1024


@dataclass(frozen=True)
class NumberedSet:
    """A sparse set in the shape of a dense one. Each process loads it on first use."""

    name: str

    @cached_property
    def sparse(self) -> SparseSet:
        return load_sparse(self.name)

    @property
    def base(self) -> Any:
        return self.sparse.base.data

    @property
    def queries(self) -> Ids:
        return np.arange(self.sparse.queries.shape[0])

    @property
    def truth(self) -> Truth:
        return self.sparse.truth


def _as_arrays(rows: Any) -> list[tuple[Any, Any]]:
    return [(rows.indices[start:end], rows.data[start:end]) for start, end in pairwise(rows.indptr)]


def _as_dicts(rows: Any) -> list[dict[int, float]]:
    return [dict(zip(at.tolist(), values.tolist(), strict=True)) for at, values in _as_arrays(rows)]


def _padded(answers: Any) -> Ids:
    return np.array([[*ids, *[-1] * (K - len(ids))] for ids in answers], np.int64)


@dataclass(frozen=True)
class NearmostSparse(Nearmost):
    def build(self, data: Any, folder: Path, threads: int) -> Save:
        nm = self.library()
        index = nm.build(data.sparse.base, type=self.type, threads=threads, **self.options)
        return lambda: index.save(folder / "index")

    def open(self, data: Any, folder: Path) -> OpenIndex:
        index = self.library().open(folder / "index")
        index.optimize_for_search()
        search, matrix, dicts = index.search, data.sparse.queries, _as_dicts(data.sparse.queries)

        def prepare(request: Request) -> Search:
            forms: Any = matrix if request.batch else dicts
            ef, threads = request.width, request.threads
            return Search(lambda numbers: search(forms[numbers], k=K, ef=ef, threads=threads))

        return prepare


@dataclass(frozen=True)
class ScipyProduct(Contestant):
    """Multiplies by the transposed rows, and selects among the products that are not zero."""

    module, distribution = "scipy.sparse", "scipy"

    def build(self, data: Any, folder: Path, threads: int) -> Save:
        transposed = data.sparse.base.T.tocsr()
        return lambda: self.library().save_npz(folder / "index.npz", transposed, compressed=False)

    def open(self, data: Any, folder: Path) -> OpenIndex:
        transposed = self.library().load_npz(folder / "index.npz")
        queries = [data.sparse.queries[[number]] for number in data.queries]

        def one(number: Any) -> Any:
            products = queries[number] @ transposed
            skipped = max(products.nnz - K, 0)
            best = np.argpartition(products.data, skipped)[skipped:] if skipped else slice(None)
            return products.indices[best][np.argsort(-products.data[best])]

        def batch(numbers: Any) -> Any:
            return [one(number) for number in numbers]

        return lambda request: Search(batch if request.batch else one, _padded)


@dataclass(frozen=True)
class ZvecSparse(Contestant):
    """Flat, or HNSW if `m` is set."""

    m: int | None = None
    ef_construction: int | None = None

    module = distribution = "zvec"

    def build(self, data: Any, folder: Path, threads: int) -> Save:
        zvec = self.library()
        zvec.init(log_level=zvec.LogLevel.ERROR, optimize_threads=threads)
        param = (
            zvec.HnswIndexParam(metric_type=zvec.MetricType.IP, **self.settings())
            if self.m
            else zvec.FlatIndexParam(metric_type=zvec.MetricType.IP)
        )
        field = zvec.VectorSchema(_FIELD, zvec.DataType.SPARSE_VECTOR_FP32, index_param=param)
        schema = zvec.CollectionSchema("bench", vectors=field)
        collection = zvec.create_and_open(str(folder / "index"), schema)
        base = data.sparse.base
        for start in range(0, base.shape[0], _LARGEST_INSERT):
            rows = enumerate(_as_dicts(base[start : start + _LARGEST_INSERT]), start)
            collection.insert([zvec.Doc(str(i), vectors={_FIELD: row}) for i, row in rows])
        collection.optimize(zvec.OptimizeOption(concurrency=threads))
        return lambda: collection.close()

    def open(self, data: Any, folder: Path) -> OpenIndex:
        zvec = self.library()
        zvec.init(log_level=zvec.LogLevel.ERROR)
        collection = zvec.open(str(folder / "index"), zvec.CollectionOption(read_only=True))
        dicts = _as_dicts(data.sparse.queries)

        def prepare(request: Request) -> Search:
            param = zvec.HnswQueryParam(ef=request.width) if self.m else None
            # Its sparse walk is the same at any ef, and widens only if asked for more results.
            wanted = request.width or K

            def one(number: Any) -> Any:
                wrapped = zvec.Query(_FIELD, vector=dicts[number], param=param)
                return collection.query_internal_ids(wrapped, topk=wanted)[:K]

            def batch(numbers: Any) -> Any:
                with ThreadPoolExecutor(request.threads) as pool:
                    return list(pool.map(one, numbers))

            return Search(batch if request.batch else one, _padded)

        return prepare


# Seismic's query_cut and heap_factor. A request's width is a place in this list.
SEISMIC_SEARCHES = tuple(product((2, 3, 4, 5, 6, 8, 10, 14, 20), (1.0, 0.9, 0.8, 0.7, 0.5)))


@dataclass(frozen=True)
class Seismic(Contestant):
    """The raw index, which takes numbers for terms and so does the least work in a call."""

    n_postings: int
    centroid_fraction: float
    summary_energy: float

    module, distribution = "seismic", "pyseismic-lsr"

    def build(self, data: Any, folder: Path, threads: int) -> Save:
        source = folder / "rows.bin"
        with source.open("wb") as file:
            file.write(np.uint32(data.sparse.base.shape[0]).tobytes())
            for coordinates, values in _as_arrays(data.sparse.base):
                file.write(np.uint32(len(values)).tobytes())
                file.write(coordinates.astype(np.uint32).tobytes() + values.tobytes())
        index = self.library().SeismicIndexRawLV.build(str(source), **self.settings())
        source.unlink()
        return lambda: index.save(str(folder / "rows"))

    def open(self, data: Any, folder: Path) -> OpenIndex:
        index = self.library().SeismicIndexRawLV.load(str(folder / "rows"))
        # A coordinate beyond those of its rows adds nothing to any product.
        known = data.sparse.queries[:, : index.dim]
        search = index.search
        queries = [(at.astype(np.int32), values) for at, values in _as_arrays(known)]

        def prepare(request: Request) -> Search:
            cut, factor = SEISMIC_SEARCHES[request.width or 0]

            def one(number: Any) -> Any:
                coordinates, values = queries[number]
                return search(coordinates, values, K, cut, factor, 0, True)

            def batch(numbers: Any) -> Any:
                return [[row for _, row in one(number)] for number in numbers]

            return Search(batch if request.batch else one, _padded)

        return prepare

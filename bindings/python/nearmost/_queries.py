"""The reading half of a Collection."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from nearmost._columns import is_one_value
from nearmost._results import Document, FusedHit, Hit, HitGroup, Hits, Key, Scan
from nearmost.errors import InvalidArgumentError

Params = Mapping[str, object] | None
Names = Iterable[str] | None
# Takes each branch's hits, and gives (key, score) or (hit, score) pairs.
Reranker = Callable[[list[Hits]], Iterable[tuple[Key | Hit, float]]]


def as_keys(keys: Any) -> list[Any]:
    return [keys] if is_one_value(keys) else list(keys)


def native_search(
    field: str | None, vector: Any, key: Any, options: dict[str, object]
) -> tuple[object, ...]:
    if key is not None and vector is not None:
        raise InvalidArgumentError("give a vector or a key, not both")
    return field, vector, None if key is None else as_keys(key), options


class Branch:
    """One search of a multi_query. Other keywords are the search options of the field's index."""

    def __init__(
        self,
        field: str,
        vector: Any = None,
        *,
        key: Key | None = None,
        num_candidates: int | None = None,
        **options: object,
    ) -> None:
        self.search = native_search(field, vector, key, options)
        self.num_candidates = num_candidates


def native_reranker(reranker: Reranker) -> Callable[[list[Any]], list[tuple[Key, float]]]:
    def rerank(branches: list[Any]) -> list[tuple[Key, float]]:
        chosen = list(reranker([Hits(found) for found in branches]))
        if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in chosen):
            raise InvalidArgumentError("a reranker returns (key, score) pairs")
        return [(one.key if isinstance(one, Hit) else one, score) for one, score in chosen]

    return rerank


class Queries:
    """In each method, `filter` is text in the filter language, and `params` binds its `:name`s.
    `output_fields` defaults to every scalar and array field."""

    _handle: Any

    def fetch(
        self, keys: Key | Iterable[Key], output_fields: Names = None, include_vectors: bool = False
    ) -> list[Document | None]:
        """One entry for each key, in order: None where there is no such document."""
        found = self._handle.fetch(
            as_keys(keys), (None, None, output_fields, include_vectors, None)
        )
        return [document and Document._make(document) for document in found.documents()]

    def scan(
        self,
        filter: str | None = None,
        params: Params = None,
        *,
        output_fields: Names = None,
        include_vectors: bool = False,
    ) -> Scan:
        """The live documents as they are now. Iterate over it, or call its to_arrow()."""
        return Scan(self._handle.scan((filter, params, output_fields, include_vectors, None)))

    def query(
        self,
        field: str | None = None,
        vector: Any = None,
        k: int = 10,
        *,
        key: Key | Iterable[Key] | None = None,
        filter: str | None = None,
        params: Params = None,
        output_fields: Names = None,
        include_vectors: bool = False,
        threads: int | None = None,
        **options: object,
    ) -> Any:
        """The k documents nearest to `vector`, or to the vector stored under `key`, as Hits.

        A matrix, a list of sparse dicts or a list of keys gives a list of Hits. With no field, it
        gives the first k documents that pass the filter. Other keywords are search options.
        """
        search = native_search(field, vector, key, options)
        found = self._handle.query(
            (search, k), (filter, params, output_fields, include_vectors, threads)
        )
        if type(found) is not list:
            return Hits(found)
        return Hits(found[0]) if key is not None and is_one_value(key) else list(map(Hits, found))

    def group_by_query(
        self,
        field: str,
        vector: Any = None,
        *,
        group_by_field: str,
        group_count: int = 10,
        k_per_group: int = 1,
        key: Key | None = None,
        filter: str | None = None,
        params: Params = None,
        output_fields: Names = None,
        include_vectors: bool = False,
        threads: int | None = None,
        **options: object,
    ) -> list[HitGroup]:
        """The best documents of the best groups, for one query."""
        groups = self._handle.group_by_query(
            native_search(field, vector, key, options),
            (group_by_field, group_count, k_per_group),
            (filter, params, output_fields, include_vectors, threads),
        )
        return [HitGroup(value, Hits(found)) for value, found in groups]

    def multi_query(
        self,
        branches: Sequence[Branch],
        k: int = 10,
        *,
        rank_constant: float | None = None,
        weights: Iterable[float] | None = None,
        reranker: Reranker | None = None,
        filter: str | None = None,
        params: Params = None,
        output_fields: Names = None,
        include_vectors: bool = False,
        threads: int | None = None,
    ) -> list[FusedHit]:
        """Runs the branches on one state and fuses them, highest score first: by reciprocal rank,
        unless there are `weights` or a `reranker`."""
        if sum(method is not None for method in (rank_constant, weights, reranker)) > 1:
            raise InvalidArgumentError("give only one of rank_constant, weights and reranker")
        if not all(isinstance(branch, Branch) for branch in branches):
            raise InvalidArgumentError("each branch must be a nearmost.Branch")
        found = self._handle.multi_query(
            [(branch.search, branch.num_candidates) for branch in branches],
            (k, rank_constant, weights, reranker and native_reranker(reranker)),
            (filter, params, output_fields, include_vectors, threads),
        )
        pairs = zip(found.documents(), found.scores(), strict=True)
        return [FusedHit._make((*document, score)) for document, score in pairs]

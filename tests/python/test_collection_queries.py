"""Searches, groups and fusion."""

import math
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import nearmost as nm
from support import METRICS, clustered, gaussian, raises, recall, true_distances

TYPES = ["flat", "hnsw", "vamana", "diskann", "ivf", "ivf_rabitq"]


def make(folder, vectors, flush_at=(), metric="l2", **options):
    """Keys are row numbers, and `n` holds them too."""
    dense = nm.Dense(vectors.shape[1], metric, **options)
    fields = {"n": nm.Scalar("int64", index=True), "v": dense}
    books = nm.Collection.create(folder, fields, key="int64", background=False)
    for keys in np.split(np.arange(len(vectors)), flush_at):
        books.flush()
        books.insert({"key": keys, "n": keys, "v": vectors[keys]})
    return books


def keys_of(results):
    return np.array([hits.keys for hits in results])


def recall_among(books, live, vectors, queries, **options):
    """Also checks that each result is full, and within the sorted keys `live`."""
    found = keys_of([books.query("v", query, **options) for query in queries])
    assert found.shape[1] == min(10, len(live))
    assert np.isin(found, live).all()
    if len(live) == 0:
        return 1
    return recall(np.searchsorted(live, found), true_distances(queries, vectors[live], "l2"))


@pytest.mark.parametrize("metric", METRICS)
def test_segments_give_the_answer_of_one_index(tmp_path, metric):
    vectors, queries = gaussian(900, 8), gaussian(20, 8, seed=1)
    vectors[[5, 400, 850]] = queries[0]
    ids, distances = nm.build(vectors, type="flat", metric=metric).search(queries, k=25)
    with make(tmp_path, vectors, [300, 700], metric) as books:
        for _ in range(2):
            results = books.query("v", queries, k=25)
            np.testing.assert_array_equal(keys_of(results), ids)
            np.testing.assert_array_equal([hits.distances for hits in results], distances)
            assert books.query("v", queries[3], k=25) == results[3]
            books.optimize()


DENSE_MATRIX = [
    *(
        ("fp32", index, quantize)
        for index in ("flat", "hnsw", "ivf", "vamana", "diskann")
        for quantize in ("fp32", "fp16", "int8", "int4")
    ),
    ("fp32", "ivf_rabitq", None),
    *(("fp16", index, None) for index in ("flat", "hnsw", "ivf", "diskann")),
    *(("int8", index, None) for index in ("flat", "hnsw", "ivf")),
]


@pytest.mark.parametrize(("dtype", "index", "quantize"), DENSE_MATRIX)
def test_every_supported_combination_is_indexed_saved_and_searched(
    tmp_path, dtype, index, quantize
):
    vectors, queries = np.round(4 * clustered(1200, 64)), np.round(4 * clustered(20, 64, seed=1))
    options = {"dtype": dtype, "index": index} | ({"quantize": quantize} if quantize else {})
    for metric in METRICS[:3] if index == "ivf_rabitq" else METRICS:
        make(tmp_path / metric, vectors, [1200], metric, **options).close()
        truth = true_distances(queries, vectors, metric)
        with nm.Collection.open(tmp_path / metric) as books:
            assert books.stats()["index_completeness"]["v"] == 1
            assert recall(keys_of(books.query("v", queries)), truth) >= 0.88
            assert recall(keys_of(books.query("v", queries, linear=True, refine=True)), truth) == 1


def test_query_by_key_radius_and_listing(tmp_path):
    with make(tmp_path, np.arange(6.0)[:, None], [3], nullable=True) as books:
        books.insert({"key": 9, "n": 9})
        assert books.query("v", key=2, k=3).keys == [2, 1, 3]
        assert [hits.keys for hits in books.query("v", key=[0, 5], k=2)] == [[0, 1], [5, 4]]
        assert books.query("v", [2], radius=1).keys == [2, 1, 3]
        assert books.query("v", [4], radius=0) == [nm.Hit(4, 5, {"n": 4}, 0)]
        assert len(books.query("v", [0], k=100)) == 6
        listed = books.query(filter="n > 1", k=5)
        assert (listed.keys, listed.distances.tolist()) == ([2, 3, 4, 5, 9], [0] * 5)
        with raises("not_found", "77"):
            books.query("v", key=77)
        with raises("invalid_argument", "NULL"):
            books.query("v", key=9)
        with raises("invalid_argument", "overflows"):
            books.query("v", [3e38])


@pytest.mark.parametrize("rows", [0, 5])
@pytest.mark.parametrize("sealed", [False, True])
def test_whether_a_query_is_legal_does_not_depend_on_the_data(tmp_path, rows, sealed):
    with make(tmp_path, gaussian(rows, 2), [rows] if sealed else [], index="hnsw") as books:
        for arguments, message in [
            ({"k": 0}, "k must be"),
            ({"k": 100_001}, "k must be"),
            ({"nprobe": 2}, "nprobe"),
            ({"ef": 0}, "ef must be"),
            ({"radius": -1}, "negative"),
            ({"colour": 1}, "not a search option"),
            ({"vector": [1, 2, 3, 4]}, "4 values.* is 2"),
            ({"vector": [1, math.nan]}, "finite"),
            ({"vector": {1: 1}}, "dense vector"),
            ({"vector": None}, "dense vector or a key"),
            ({"key": 1}, "not both"),
            ({"field": "n"}, "not a vector field"),
            ({"field": None}, "name of a vector field"),
            ({"field": None, "vector": None, "ef": 5}, "only option is k"),
        ]:
            with raises("invalid_argument", message):
                books.query(**{"field": "v", "vector": [0, 0], "filter": "n < 0"} | arguments)
        with raises("not_supported", "linear"):
            books.group_by_query("v", [0, 0], group_by_field="n", refine=True)


@pytest.mark.parametrize("index", TYPES)
def test_filters_and_deletions_never_leave_a_search_short(tmp_path, index):
    vectors, queries = clustered(50_000, 64), clustered(20, 64, seed=1)
    by_distance = np.argsort(true_distances(queries[0], vectors, "l2")[0])
    with make(tmp_path, vectors, [50_000], index=index) as books:
        for count in 0, 3, 50, 5000:
            live = np.arange(count)
            assert recall_among(books, live, vectors, queries, filter=f"n < {count}") >= 0.9
        far = np.sort(by_distance[-200:])
        far_only = {"filter": "key IN :far", "params": {"far": far}}
        assert recall_among(books, far, vectors, queries, **far_only) >= 0.9
        assert books.query("v", queries[0], filter="n < 20").stats.plans == ["filtered_scan"]

        live = np.sort(by_distance[1000::10])
        books.delete(np.setdiff1d(by_distance, live))
        assert recall_among(books, live, vectors, queries) >= 0.93
        assert recall_among(books, live, vectors, queries, linear=True, refine=True) == 1


def test_recall_outlasts_repeated_replacement(tmp_path):
    vectors, queries = clustered(20_000, 16), clustered(200, 16, seed=1)
    rng, everyone = np.random.default_rng(0), np.arange(20_000)
    with make(tmp_path / "worn", vectors, [20_000], index="hnsw") as worn:
        for round in range(10):
            keys = rng.choice(20_000, 4000, replace=False)
            vectors[keys] = clustered(4000, 16, seed=2 + round)
            worn.update({"key": keys, "v": vectors[keys]})
            worn.flush()
        with make(tmp_path / "fresh", vectors, [20_000], index="hnsw") as fresh:
            wanted = recall_among(fresh, everyone, vectors, queries) - 0.03
        assert recall_among(worn, everyone, vectors, queries) >= wanted


@pytest.mark.parametrize("index", ["ivf", "ivf_rabitq"])
def test_an_index_of_too_few_rows_grows_into_a_good_one(tmp_path, index):
    vectors, queries = clustered(50_000, 64), clustered(50, 64, seed=1)
    with make(tmp_path / "grown", vectors[:263], [0, 1, 8, 263], index=index, nlist=1024) as grown:
        assert sorted(grown.query("v", queries[0], k=300).keys) == list(range(263))
        grown.insert({"key": range(263, 50_000), "n": range(263, 50_000), "v": vectors[263:]})
        grown.optimize()
        with make(tmp_path / "bulk", vectors, [50_000], index=index, nlist=1024) as bulk:
            assert grown.query("v", queries) == bulk.query("v", queries)


@pytest.mark.parametrize("index", ["hnsw", "ivf"])
def test_the_open_segment_gets_an_index_once_it_is_searched(tmp_path, index):
    vectors, queries = clustered(6000, 16), clustered(30, 16, seed=1)
    with nm.Collection.create(tmp_path, {"v": nm.Dense(16, "l2", index=index)}, key="int64") as c:
        for end in 3000, 6000:
            c.insert({"key": range(end - 3000, end), "v": vectors[end - 3000 : end]})
            assert c.query("v", vectors[end - 1], k=1).keys == [end - 1]
            deadline = time.monotonic() + 30
            while c.stats()["index_completeness"]["v"] < 1 and time.monotonic() < deadline:
                time.sleep(0.01)
            assert c.query("v", queries[0]).stats.plans == ["graph" if index == "hnsw" else "lists"]
            assert recall_among(c, np.arange(end), vectors, queries) >= 0.9
        assert c.stats()["immutable_segments"] == 0


def test_floats_share_a_group_only_when_equal_and_bytes_and_arrays_make_none(tmp_path):
    values = [1.0, np.nextafter(1.0, 2), 1.0, 0.0, -0.0, None]
    fields = {
        "g": nm.Scalar("double", nullable=True),
        "b": nm.Scalar("binary", nullable=True),
        "a": nm.Array("int32", nullable=True),
        "v": nm.Dense(1, "l2"),
    }
    with nm.Collection.create(tmp_path, fields, key="int64") as books:
        books.insert([{"key": key, "g": g, "v": [key]} for key, g in enumerate(values)])
        groups = books.group_by_query("v", [0], group_by_field="g", group_count=9, k_per_group=9)
        assert [group.hits.keys for group in groups] == [[0, 2], [1], [3, 4], [5]]
        for field in "ba":
            with raises("invalid_argument"):
                books.group_by_query("v", [0], group_by_field=field)


@pytest.mark.parametrize(
    ("index", "linear"), [("flat", False), ("hnsw", False), ("hnsw", True), ("vamana", True)]
)
def test_groups_are_those_of_all_segments_together(tmp_path, index, linear):
    rng = np.random.default_rng(0)
    vectors = gaussian(900, 4)
    labels = [None, "", *map(str, range(30))]
    fields = {
        "g": nm.Scalar("string", nullable=True),
        "v": nm.Dense(4, "l2", index=index, nullable=True),
    }
    rows = [{"key": key, "g": labels[rng.integers(32)], "v": v} for key, v in enumerate(vectors)]
    for row in rows[::7]:
        row["v"] = None
    for row in rows[::3]:
        row["g"], row["v"] = "crowd", vectors[row["key"]] / 100
    with nm.Collection.create(tmp_path, fields, key="int64", background=False) as books:
        for first in 0, 300, 600:
            books.flush()
            books.insert(rows[first : first + 300])
        shared = {"filter": "key > 20", "radius": 3, "linear": linear}
        expected = {}
        for hit in books.query("v", np.zeros(4), k=900, **shared):
            expected.setdefault(hit.fields["g"], []).append(hit.key)
        for count in 5, 40:
            groups = books.group_by_query(
                "v", np.zeros(4), group_by_field="g", group_count=count, k_per_group=4, **shared
            )
            assert [group.value for group in groups] == list(expected)[:count]
            if linear or index == "flat":
                assert all(group.hits.keys == expected[group.value][:4] for group in groups)
        for bad in {"group_by_field": "v"}, {"group_by_field": "g", "group_count": 0}:
            with raises("invalid_argument"):
                books.group_by_query("v", np.zeros(4), linear=True, **bad)


@pytest.fixture
def pair(tmp_path):
    fields = {"x": nm.Dense(1, "l2"), "y": nm.Dense(1, "ip")}
    with nm.Collection.create(tmp_path, fields) as books:
        books.insert({"key": ["c", "b", "a"], "x": [[0], [1], [2]], "y": [[1], [2], [3]]})
        yield books


BRANCHES = [nm.Branch("x", [0]), nm.Branch("y", key="c")]


def test_reciprocal_rank_fusion_breaks_ties_by_key(pair):
    fused = pair.multi_query(BRANCHES)
    assert [hit.key for hit in fused] == ["a", "c", "b"]
    assert [hit.score for hit in fused] == pytest.approx([1 / 61 + 1 / 63] * 2 + [2 / 62])
    narrow = [nm.Branch("x", [0], num_candidates=1), BRANCHES[1]]
    fused = pair.multi_query(narrow, k=2, rank_constant=0, filter="key != 'c'")
    assert [(hit.key, hit.score) for hit in fused] == [("b", 1.5), ("a", 1)]


def test_weighted_fusion_normalises_each_metric(pair):
    scores = {hit.key: hit.score for hit in pair.multi_query(BRANCHES, weights=[2, -1])}
    for key, l2, ip in ("c", 0, -1), ("b", 1, -2), ("a", 4, -3):
        wanted = 2 * (1 - 2 * math.atan(l2) / math.pi) - (0.5 - math.atan(ip) / math.pi)
        assert scores[key] == pytest.approx(wanted)


@pytest.mark.parametrize(("metric", "farthest"), [("cosine", 2), ("mips_l2", 4)])
def test_weighted_fusion_scales_bounded_metrics_and_takes_sparse_products(
    tmp_path, metric, farthest
):
    vectors = gaussian(3, 4)
    fields = {"v": nm.Dense(4, metric), "s": nm.Sparse()}
    with nm.Collection.create(tmp_path, fields, key="int64") as books:
        books.insert([{"key": key, "v": vectors[key], "s": {1: key + 1}} for key in range(3)])
        fused = books.multi_query(
            [nm.Branch("v", vectors[0]), nm.Branch("s", {1: 1})], weights=[3, 1]
        )
    dense = 1 - true_distances(vectors[0], vectors, metric)[0] / farthest
    wanted = 3 * dense + 0.5 + np.arctan([1, 2, 3]) / np.pi
    assert {hit.key: hit.score for hit in fused} == pytest.approx(dict(enumerate(wanted)), rel=1e-5)


@pytest.mark.parametrize(("k", "candidates"), [(10, 100), (150, 150)])
def test_a_branch_gives_a_hundred_candidates_or_k(tmp_path, k, candidates):
    sizes = []
    with make(tmp_path, gaussian(200, 2)) as books:
        branches = [nm.Branch("v", [0, 0]), nm.Branch("v", [1, 1], num_candidates=7)]
        books.multi_query(branches, k=k, reranker=lambda found: sizes.extend(map(len, found)) or [])
    assert sizes == [candidates, 7]


def test_branches_see_one_state_while_another_thread_writes(pair):
    def rewrite():
        for _ in range(300):
            pair.update({"key": "a", "x": [2]})

    def check(branches):
        assert len({frozenset(hit.doc_id for hit in hits) for hits in branches}) == 1
        return []

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(rewrite)
        while not writing.done():
            pair.multi_query(BRANCHES, reranker=check)
        writing.result()


def test_a_reranker_runs_without_a_lock_and_is_checked(pair):
    def last_of_each(branches):
        pair.delete("a")
        pair.optimize()
        return [(branches[0][-1], 1), (branches[1].keys[-1], 2)]

    assert [hit.key for hit in pair.multi_query(BRANCHES, reranker=last_of_each)] == ["c", "a"]
    for chosen, message in [
        ([("b", 1), ("b", 2)], "twice"),
        ([("z", 1)], "no branch"),
        ([("b", math.inf)], "finite"),
        ([("b", 1)] * 3, "k is 2"),
        (["b"], "pairs"),
    ]:
        with raises("invalid_argument", message):
            pair.multi_query(BRANCHES, k=2, reranker=lambda _, chosen=chosen: chosen)
    with pytest.raises(ZeroDivisionError):
        pair.multi_query(BRANCHES, reranker=lambda _: 1 / 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"branches": BRANCHES[:1]}, "two branches"),
        ({"branches": [BRANCHES[0], nm.Branch("x", [[0], [1]])]}, "branch 1: it takes one query"),
        ({"branches": [nm.Branch("x", [0], num_candidates=0)] * 2}, "num_candidates"),
        ({"weights": [1]}, "1 weights for 2"),
        ({"weights": [1, math.nan]}, "finite"),
        ({"rank_constant": -1}, "rank_constant"),
        ({"rank_constant": 1, "weights": [1, 1]}, "only one"),
        ({"k": 0}, "k must be"),
    ],
)
def test_a_bad_fusion_is_rejected(pair, arguments, message):
    with raises("invalid_argument", message):
        pair.multi_query(**{"branches": BRANCHES} | arguments)

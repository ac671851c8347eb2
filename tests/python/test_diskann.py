"""diskann, standalone and in collections."""

import os
import subprocess
import sys

import numpy as np
import pytest

import nearmost as nm
from support import (
    METRICS,
    ROOT,
    RecordingReader,
    assert_same,
    clustered,
    gaussian,
    raises,
    recall,
    to_bytes,
    true_distances,
    written,
)
from test_golden import golden_rows

SECTOR = 4096
ROWS, QUERIES = clustered(6000, 24), clustered(60, 24, seed=1)


def build(rows=ROWS, ids=None, metric="l2", **options):
    return nm.build(rows, ids, type="diskann", metric=metric, **options)


def exact(rows=ROWS, ids=None, metric="l2", **options):
    return nm.build(rows, ids, type="flat", metric=metric, **options)


def total(result, name):
    return sum(getattr(stats, name) for stats in result.stats)


@pytest.fixture(scope="module")
def index():
    return build()


@pytest.fixture(scope="module")
def path(index, tmp_path_factory):
    file = tmp_path_factory.mktemp("diskann") / "rows.index"
    index.save(file)
    return file


@pytest.mark.parametrize("dtype", ["fp32", "fp16"])
@pytest.mark.parametrize("metric", METRICS)
def test_it_finds_the_nearest_and_reports_their_true_distances(metric, dtype):
    rows = ROWS[:3000].astype(np.float16 if dtype == "fp16" else np.float32)
    index, truth = build(rows, metric=metric, dtype=dtype), true_distances(QUERIES, rows, metric)
    result = index.search(QUERIES, list_size=40)
    assert recall(result.ids, truth) >= 0.97
    expected = np.take_along_axis(truth, result.ids, 1)
    np.testing.assert_allclose(result.distances, expected, rtol=1e-4, atol=1e-5)
    assert {(stats.plan, stats.width) for stats in result.stats} == {("graph", 40)}
    flat = exact(rows, metric=metric, dtype=dtype)
    assert_same(index.search(QUERIES, linear=True), flat.search(QUERIES))


def test_it_reads_about_a_sector_a_result_in_a_few_rounds(index):
    result = index.search(QUERIES)
    assert recall(result.ids, true_distances(QUERIES, ROWS, "l2")) >= 0.94
    assert total(result, "bytes_read") == SECTOR * total(result, "read_requests")
    assert total(result, "read_requests") <= 10 * len(QUERIES)
    assert total(result, "read_rounds") <= 3 * len(QUERIES)


def test_links_lead_beyond_the_lists_that_a_search_starts_from():
    rows, queries = gaussian(20_000, 16), gaussian(100, 16, seed=1)
    truth = true_distances(queries, rows, "l2")
    found = [
        recall(build(rows, max_degree=degree).search(queries, list_size=10).ids, truth)
        for degree in (2, 32)
    ]
    assert found[1] >= found[0] + 0.15


@pytest.mark.parametrize("options", [{}, {"quantize": "int8"}, {"mmap": False}], ids=str)
def test_every_way_of_reading_gives_the_same_results(options, tmp_path):
    built, file = build(ROWS[:3000], 7 - 3 * np.arange(3000), **options), tmp_path / "index"
    built.save(file)
    data = file.read_bytes()
    opened = [
        nm.open(file),
        nm.open(file, direct_io=True),
        nm.open(file, direct_io=True, max_buffer_size=1),
        nm.open(data),
        nm.open(RecordingReader(data), max_buffer_size=5 * SECTOR),
        nm.open(RecordingReader(data, max_ranges_per_read=3)),
    ]
    for search in ({}, {"list_size": 300, "k": 200, "refine": True}, {"linear": True}):
        expected = built.search(QUERIES, threads=1, **search)
        for index in opened:
            assert_same(index.search(QUERIES, **search), expected)
            assert_same(index.search(QUERIES[5], **search), [part[5] for part in expected])
    assert all(to_bytes(index) == data and index.verify() == "checksums" for index in opened)


def test_a_reader_is_asked_for_whole_sectors_each_once_and_128_at_most(path):
    reader = RecordingReader(path.read_bytes())
    index = nm.open(reader, max_buffer_size=1)
    assert sum(size for call in reader.calls for _, size in call) < path.stat().st_size / 20
    index.optimize_for_search()
    reader.calls.clear()
    stats = index.search(QUERIES[0], k=6000, list_size=6000).stats
    ranges = [extent for call in reader.calls for extent in call]
    assert all(offset % SECTOR == 0 and size == SECTOR for offset, size in ranges)
    assert len(set(ranges)) == len(ranges) == stats.read_requests
    assert (max(map(len, reader.calls)), len(reader.calls)) == (128, stats.read_rounds)


def test_the_queries_of_a_batch_share_read_calls(path):
    reader = RecordingReader(path.read_bytes())
    index = nm.open(reader, max_buffer_size=1)
    index.optimize_for_search()
    reader.calls.clear()
    result = index.search(QUERIES, threads=1)
    assert len(reader.calls) == max(stats.read_rounds for stats in result.stats)


def test_the_cache_keeps_the_sectors_used_last_as_far_as_its_size_goes(path):
    def reads(size, *queries):
        index = nm.open(RecordingReader(path.read_bytes()), max_buffer_size=size)
        return [index.search(QUERIES[query]).stats.read_requests for query in queries]

    first, other, again = reads(0, 0, 1, 0)
    assert min(first, other) > again == 0
    assert reads(SECTOR - 1, 0, 0) == [first, first]
    assert reads(SECTOR, 0, 0)[1] >= first - 1
    assert reads((first + 1) * SECTOR, 0, 0, *range(1, 9), 0)[1::9] == [0, first]


@pytest.mark.parametrize(("dimension", "sectors"), [(1, 1), (3, 1), (986, 1), (987, 2), (2100, 3)])
def test_records_of_any_size(dimension, sectors):
    rows = clustered(1001, dimension)
    index = nm.open(to_bytes(build(rows)))
    result = index.search(rows[:20], k=1, list_size=20)
    assert (result.distances == 0).all()
    assert total(result, "bytes_read") == sectors * SECTOR * total(result, "read_requests")


@pytest.mark.parametrize("quantize", ["fp16", "int8", "int4"])
@pytest.mark.parametrize("metric", ["l2", "cosine"])
def test_the_representation_gives_the_scores_and_refinement_the_true_ones(quantize, metric):
    rows = ROWS[:2000]
    index, flat = build(rows, metric=metric, quantize=quantize), exact(rows, metric=metric)
    everything = index.search(QUERIES, k=2000, linear=True)
    scores = np.take_along_axis(everything.distances, np.argsort(everything.ids), 1)
    ids, distances = index.search(QUERIES, list_size=50)
    np.testing.assert_array_equal(distances, np.take_along_axis(scores, ids, 1))
    truth = true_distances(QUERIES, rows, metric)
    assert not np.allclose(distances, np.take_along_axis(truth, ids, 1), rtol=1e-5, atol=0)
    assert recall(ids, scores) >= 0.97
    assert_same(index.search(QUERIES, list_size=50, refine=True), flat.search(QUERIES))
    assert_same(index.search(QUERIES, linear=True, refine=True), flat.search(QUERIES))
    radius = float(np.median(flat.search(QUERIES).distances))
    within = index.search(QUERIES, list_size=50, refine=True, radius=radius)
    assert_same(within, flat.search(QUERIES, radius=radius))


def test_a_radius_keeps_what_is_within_it_and_spares_the_other_reads(index):
    expected = exact().search(QUERIES, k=1000, radius=30)
    result = index.search(QUERIES, k=1000, radius=30, list_size=4000)
    assert (expected.ids >= 0).sum() > 100
    assert_same(result, expected)
    assert total(index.search(QUERIES, k=1000, radius=30), "read_requests") < 40 * len(QUERIES)


@pytest.mark.parametrize(("chunks", "bits"), [(1, 8), (7, 8), (24, 8), (2, 4), (24, 4)])
def test_any_codes_only_steer(chunks, bits):
    index = build(ROWS[:2000], pq_chunks=chunks, **({"pq_bits": 4} if bits == 4 else {}))
    index = nm.open(to_bytes(index))
    assert (index.info["pq_chunks"], index.info["pq_bits"]) == (chunks, bits)
    assert_same(index.search(QUERIES, list_size=1000), exact(ROWS[:2000]).search(QUERIES))


@pytest.mark.parametrize("shuffled", [False, True])
def test_copies_neither_trap_a_search_nor_get_lost(shuffled):
    distinct, queries = gaussian(20_000, 32), gaussian(100, 32, seed=1)
    rows = np.vstack([np.tile(distinct.mean(0), (2000, 1)), distinct])
    rows = np.random.default_rng(0).permutation(rows) if shuffled else rows
    index = build(rows)
    found = [
        recall(each.search(queries, list_size=100).ids, true_distances(queries, held, "l2"))
        for each, held in ((index, rows), (build(distinct), distinct))
    ]
    assert found[0] >= found[1] - 0.02
    ids, distances = index.search(distinct.mean(0), k=100)
    assert len(set(ids)) == 100 and not distances.any()
    everything = index.search(queries[0], k=len(rows), list_size=len(rows))
    np.testing.assert_array_equal(np.sort(everything.ids), np.arange(len(rows)))


@pytest.mark.parametrize("distinct", [1, 3])
def test_rows_that_are_nearly_all_the_same(distinct):
    rows = gaussian(distinct, 8)[np.arange(5000) % distinct]
    index = build(rows, memory_budget=0)
    assert_same(
        index.search(rows[:3], k=5000, list_size=5000), exact(rows).search(rows[:3], k=5000)
    )


def test_a_filter_leaves_results_full_and_costs_no_extra_reads():
    rows, queries = clustered(50_000, 16), clustered(30, 16, seed=1)
    index, random = build(rows, 2 * np.arange(50_000)), np.random.default_rng(0)
    far = np.argsort(true_distances(queries[0], rows, "l2")[0])[-5000:]
    drawn = [random.choice(50_000, count, replace=False) for count in (0, 3, 50, 5000, 25_000)]
    for allowed in map(np.sort, [*drawn, far]):
        result = index.search(queries, filter=2 * allowed)
        full = min(10, len(allowed))
        assert (
            np.isin(result.ids[:, :full], 2 * allowed).all() and (result.ids[:, full:] == -1).all()
        )
        assert total(result, "read_requests") <= 20 * len(queries)
        if len(allowed) <= 50:
            assert {stats.plan for stats in result.stats} == {"filtered_scan"}
        if full:
            found = np.searchsorted(allowed, result.ids[:, :full] // 2)
            assert recall(found, true_distances(queries, rows[allowed], "l2")) >= 0.9


def test_inner_product_on_rows_of_very_different_lengths():
    rows, queries = gaussian(20_000, 64), gaussian(30, 64, seed=1)
    lengths = np.exp(np.random.default_rng(2).uniform(np.log(0.1), np.log(100), (20_000, 1)))
    rows *= lengths / np.linalg.norm(rows, axis=1, keepdims=True)
    index, truth = build(rows, metric="ip"), true_distances(queries, rows, "inner_product")
    for k in (10, 1000):
        narrow, wide = (
            recall(index.search(queries, k, list_size=n * k).ids, truth) for n in (1, 20)
        )
        assert narrow <= wide and wide > 0.97


@pytest.mark.parametrize("kind", ["offset", "outliers", "tiny", "tight"])
def test_awkward_scales(kind):
    rows = gaussian(4040, 16)
    if kind == "tight":
        rows += 1000 * gaussian(8, 16, seed=1)[np.arange(4040) % 8]
    rows[40:45] *= 1000 if kind == "outliers" else 1
    rows = rows * np.float32(1e-12 if kind == "tiny" else 1) + (100_000 if kind == "offset" else 0)
    queries, rows = rows[:40], rows[40:]
    assert recall(build(rows).search(queries).ids, true_distances(queries, rows, "l2")) >= 0.92


@pytest.mark.parametrize("quantize", ["fp32", "int8"])
def test_a_build_in_shards_is_nearly_as_good_and_the_same_however_it_is_fed(quantize, tmp_path):
    rows, queries = gaussian(16_000, 16), gaussian(100, 16, seed=1)
    np.save(tmp_path / "rows.npy", rows)
    options, ids = {"quantize": quantize, "memory_budget": 500_000}, 5 * np.arange(16_000)
    sharded = build(np.load(tmp_path / "rows.npy", mmap_mode="r"), ids, threads=1, **options)
    trainer = nm.Trainer({"type": "diskann", "metric": "l2", "dimension": 16, **options})
    writer = nm.Writer(trainer.finish())
    for some in np.array_split(np.arange(16_000), 7):
        writer.add(ids[some], rows[some], threads=3)
    assert written(writer) == to_bytes(sharded)
    whole = build(rows, ids, quantize=quantize, pq_chunks=sharded.info["pq_chunks"], pq_bits=4)
    assert to_bytes(whole) != to_bytes(sharded)
    truth = true_distances(queries, rows, "l2")
    found = [
        recall(each.search(queries, list_size=20).ids // 5, truth) for each in (sharded, whole)
    ]
    assert found[0] >= found[1] - 0.04
    assert_same(sharded.search(queries, linear=True, refine=True), exact(rows, ids).search(queries))


@pytest.mark.long
def test_a_writer_keeps_to_a_budget_far_below_its_rows(tmp_path):
    code = """if True:
        import sys, numpy as np, nearmost as nm
        peak = lambda: 1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
        options = {"type": "diskann", "metric": "l2", "dimension": 128, "memory_budget": 64 << 20}
        writer, random = nm.Writer(nm.Trainer(options).finish()), np.random.default_rng(0)
        mixing, before = random.standard_normal((12, 128), np.float32), peak()
        for _ in range(250):
            writer.add(None, random.standard_normal((2000, 12), np.float32) @ mixing)
        writer.write(sys.argv[1], threads=2)
        print(peak() - before)
    """
    assert int(subprocess.check_output([sys.executable, "-c", code, tmp_path / "index"])) < 64 << 20
    assert len(nm.open(tmp_path / "index")) == 500_000


@pytest.mark.parametrize("count", [0, 1, 7, 255, 1000])
def test_a_small_index_is_scanned(count):
    index = nm.open(to_bytes(build(ROWS[:count], quantize="int8")))
    result = index.search(QUERIES, k=300, list_size=10)
    assert_same(result, exact(ROWS[:count], quantize="int8").search(QUERIES, 300, scale_factor=1))
    assert result.stats[0].plan == "scan"


@pytest.mark.parametrize("quantize", ["fp32", "int8"])
def test_added_rows_are_found_at_once_and_linked_when_they_have_doubled(quantize):
    index = build(ROWS[:0], quantize=quantize)
    for begin, end in ((0, 900), (900, 1200), (1200, 1900), (1900, 2300)):
        index.add(ROWS[begin:end])
        index = nm.open(to_bytes(index))
        assert (index.search(ROWS[end - 5 : end], k=1).ids[:, 0] == np.arange(end - 5, end)).all()
        flat, labels = exact(ROWS[:end]), np.arange(end) % 7
        assert_same(index.search(QUERIES, list_size=1000, refine=True), flat.search(QUERIES))
        groups = index.search_groups(QUERIES[0], labels, k_per_group=3, linear=True, refine=True)
        expected = flat.search_groups(QUERIES[0], labels, k_per_group=3)
        assert [group.ids.tolist() for group in groups] == [one.ids.tolist() for one in expected]
    index.add(ROWS[2300:2400])
    assert to_bytes(index) == to_bytes(build(ROWS[:2400], quantize=quantize))


def test_options_are_checked_and_reported(index):
    expected = {"type": "diskann", "max_degree": 32, "search_list_size": 64, "mmap": True}
    assert index.info.items() >= (expected | {"pq_chunks": 20, "pq_bits": 4}).items()
    for options, message in [
        ({"pq_chunks": 0}, "pq_chunks .* from 1 to 24"),
        ({"pq_chunks": 25}, "pq_chunks .* from 1 to 24"),
        ({"pq_chunks": 7, "pq_bits": 4}, "even pq_chunks"),
        ({"max_degree": 40, "search_list_size": 39}, "search_list_size"),
        ({"ef_construction": 50}, "not an option of diskann"),
    ]:
        with raises("invalid_argument", message):
            build(**options)
    for options in ({"list_size": 0}, {"list_size": 100_001}, {"ef": 10}, {"scale_factor": 2}):
        with raises("invalid_argument", "list_size"):
            index.search(QUERIES, **options)
    with raises("not_supported", "set linear"):
        index.search_groups(QUERIES[0], np.zeros(6000, int))


@pytest.mark.parametrize("options", [{}, {"quantize": "int4"}], ids=str)
def test_the_size_can_be_estimated(options):
    given = {"type": "diskann", "metric": "l2", "dimension": 24, **options}
    size = len(to_bytes(build(ROWS, -np.arange(6000), **options)))
    assert nm.estimate_size(given, 6000) == pytest.approx(size, rel=0.05)


@pytest.mark.parametrize("direct_io", [False, True])
def test_a_damaged_or_shortened_file_is_named(path, tmp_path, direct_io):
    data, file = bytearray(path.read_bytes()), tmp_path / "copy.index"
    data[len(data) // 2] ^= 1
    file.write_bytes(data)
    index = nm.open(file, direct_io=direct_io, max_buffer_size=1)
    for options in ({"k": 6000, "list_size": 6000}, {"linear": True}):
        with raises("data_loss", r"copy\.index.* checksum"):
            index.search(QUERIES[:9], **options)
    if direct_io:
        os.truncate(file, len(data) // 4)
        with raises("data_loss", r"copy\.index.* cut short"):
            index.search(QUERIES)


def test_a_forked_child_reads_beside_its_parent(path):
    index = nm.open(path, direct_io=True, max_buffer_size=1)
    expected = index.search(QUERIES, threads=1).ids
    child = os.fork()
    try:
        agrees = all((index.search(QUERIES, threads=1).ids == expected).all() for _ in range(3))
    except nm.Error:
        agrees = False
    if child == 0:
        os._exit(0 if agrees else 1)
    assert os.waitpid(child, 0)[1] == 0 and agrees


def test_the_golden_file_opens_whole():
    """Its ids are 3 * position - 7, and its last 100 rows were added after the build."""
    index, rows = nm.open(ROOT / "tests/golden/diskann_v1.index"), golden_rows(1101)
    assert index.verify() == "checksums"
    assert index.info.items() >= {"quantize": "int8", "max_degree": 4, "count": 1101}.items()
    expected = exact(rows, 3 * np.arange(1101) - 7, "mips_l2").search(rows[::50], k=3)
    assert_same(index.search(rows[::50], k=3, linear=True, refine=True), expected)
    assert_same(index.search(rows[::50], k=3, list_size=30, refine=True), expected)


def test_a_collection_has_one_cache_for_all_its_segments_and_fields(tmp_path):
    fields = {
        "a": nm.Dense(24, "l2", index="diskann", mmap=False),
        "b": nm.Dense(24, "l2", dtype="fp16", index="diskann", mmap=False),
    }
    with nm.Collection.create(tmp_path, fields, key="int64", background=False) as books:
        for keys in np.split(np.arange(3000), 2):
            books.insert({"key": keys, "a": ROWS[keys], "b": ROWS[keys]})
            books.flush()

    def reads(size):
        with nm.Collection.open(tmp_path, read_only=True, max_buffer_size=size) as books:
            results = [books.query(field, QUERIES[0], list_size=20) for field in "abab"]
        assert results[0].keys == exact(ROWS[:3000]).search(QUERIES[0]).ids.tolist()
        return [sum(each.read_requests for each in hits.stats.searches) for hits in results]

    a, b, *again = reads(0)
    assert min(a, b) > 0 and again == [0, 0]
    assert reads(1) == [a, b, a, b]
    assert reads((max(a, b) + 1) * SECTOR)[2] > 0


def test_a_collection_answers_from_its_documents_if_a_sector_is_damaged(tmp_path):
    folder, fields = tmp_path / "books", {"v": nm.Dense(24, "l2", index="diskann")}
    with nm.Collection.create(folder, fields, key="int64", background=False) as books:
        books.insert({"key": np.arange(6000), "v": ROWS})
        books.flush()
    (file,) = folder.glob("*.index")
    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 1
    file.write_bytes(data)
    with nm.Collection.open(folder, background=False) as books:
        hits = books.query("v", QUERIES[0], k=6000, list_size=6000)
        assert hits.keys == exact().search(QUERIES[0], k=6000).ids.tolist()
        books.flush()
        assert books.stats()["rebuilt_indexes"] == 1
        books.verify()

"""What a search reads from a file that is not mapped, what it keeps, and what it reports."""

import threading

import numpy as np
import pytest

import nearmost as nm
from servers import refuse
from support import RecordingReader, assert_same, clustered, gaussian, raises, to_bytes

pytest_plugins = ["servers"]

ROWS = clustered(6000, 128)
QUERIES = clustered(20, 128, seed=1)
IDS = 7 * np.arange(len(ROWS))[::-1]
REFINED = {"nprobe": 6, "refine": True, "scale_factor": 4}
BUILDS = {
    "rabitq": {"type": "ivf_rabitq", "total_bits": 2, "nlist": 60},
    "int4": {"type": "ivf", "quantize": "int4", "nlist": 60},
}


@pytest.fixture(scope="module", params=BUILDS)
def data(request):
    return to_bytes(nm.build(ROWS, IDS, metric="l2", **BUILDS[request.param]))


def opened(data, **options):
    reader = RecordingReader(data)
    index = nm.open(reader, **options)
    reader.calls.clear()
    return index, reader


def traffic(reader):
    """Bytes and requests, since this was last called."""
    ranges = [one for call in reader.calls for one in call]
    reader.calls.clear()
    return sum(length for _, length in ranges), len(ranges)


def reported(stats):
    return sum(one.bytes_read for one in stats), sum(one.read_requests for one in stats)


@pytest.mark.parametrize("count", [1, 20])
@pytest.mark.parametrize("allowed", [None, IDS[::2]], ids=["all", "filtered"])
def test_a_cold_search_reads_codes_and_then_originals(data, count, allowed):
    index, reader = opened(data)
    found = index.search(QUERIES[:count], filter=allowed, **REFINED)
    assert_same(found, nm.open(data).search(QUERIES[:count], filter=allowed, **REFINED))
    assert len(reader.calls) == found.stats[0].read_rounds == 2
    assert sum(length for _, length in reader.calls[1]) < count * 40 * 2 * 512
    assert reported(found.stats) == traffic(reader)


@pytest.mark.parametrize(("budget", "rounds"), [(1 << 30, 0), (20_000, 2), (0, 2)])
def test_only_what_fits_the_budget_is_kept(data, budget, rounds):
    index, reader = opened(data, memory_budget=budget)
    first = index.search(QUERIES[0], **REFINED)
    first_bytes, _ = traffic(reader)
    assert_same(index.search(QUERIES[0], **REFINED), first)
    assert len(reader.calls) == rounds
    assert traffic(reader)[0] >= first_bytes - 2 * budget


@pytest.mark.parametrize("options", [{}, {"quantize": "int8"}], ids=["plain", "int8"])
def test_a_graph_keeps_the_rows_it_scored_within_the_budget(options):
    data = to_bytes(nm.build(ROWS[:3000], type="hnsw", metric="l2", **options))
    expected = nm.open(data).search(QUERIES, ef=20, refine=True)
    for budget in (0, 1 << 30):
        index, reader = opened(data, memory_budget=budget)
        for is_first in (True, False):
            found = index.search(QUERIES, ef=20, refine=True)
            assert_same(found, expected)
            assert bool(reader.calls) == (is_first or budget == 0)
            assert reported(found.stats) == traffic(reader)


def test_added_rows_are_refined_and_saved_beside_stored_ones(data):
    local, (index, _) = nm.open(data), opened(data)
    for each in (local, index):
        each.search(QUERIES, **REFINED)
        each.add(QUERIES + 0.01, -1 - np.arange(len(QUERIES)))
    found = index.search(QUERIES, **REFINED)
    assert_same(found, local.search(QUERIES, **REFINED))
    assert (found.ids[:, 0] < 0).all()
    assert_same(index.read_list(3), local.read_list(3))
    assert to_bytes(index) == to_bytes(local)


def test_more_candidates_than_one_call_holds_take_several(data):
    queries, wide = clustered(30, 128, seed=2), {"nprobe": 60, "refine": True, "scale_factor": 500}
    index, reader = opened(data, memory_budget=0)
    assert_same(index.search(queries, **wide), nm.open(data).search(queries, **wide))
    assert len(reader.calls) == 4


@pytest.mark.parametrize("mapped", [False, True])
def test_a_damaged_original_never_reaches_an_answer(data, mapped):
    place = data.index(ROWS[17].tobytes()) + 100
    damaged = data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]
    with raises("data_loss", "512 bytes .* fail their checksum"):
        nm.open(damaged if mapped else RecordingReader(damaged)).search(ROWS[17], **REFINED)


def test_statistics_count_what_went_over_the_network(web, data):
    index = nm.open(web.put("/a", data), remote={"connections": 4, "retry_delay": 0.001})
    web.requests.clear()
    web.faults.append(refuse(503))
    stats = index.search(QUERIES[0], **REFINED).stats
    assert stats.read_requests == len(web.requests)
    assert len(web.requests) / 4 <= stats.read_rounds < len(web.requests) / 4 + 2


def test_the_next_wave_is_read_on_another_thread_if_threads_allow():
    class Reader(RecordingReader):
        failure = None

        def pread_many(self, ranges):
            callers.add(threading.current_thread())
            if self.failure and threading.current_thread() is not threading.main_thread():
                raise self.failure
            return super().pread_many(ranges)

    rows, callers = gaussian(70_000, 256), set()
    reader = Reader(to_bytes(nm.build(rows, type="flat", metric="l2")))
    index = nm.open(reader, memory_budget=0)
    for threads in (1, 2):
        assert index.search(rows[[5, -1]], 1, threads=threads).ids.tolist() == [[5], [69_999]]
        assert len(callers) == threads
    reader.failure = ZeroDivisionError
    with pytest.raises(ZeroDivisionError):
        index.search(rows[0], threads=2)

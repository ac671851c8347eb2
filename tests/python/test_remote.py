"""Reading from URLs and seekable files, through a network that misbehaves."""

import io
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fsspec
import pytest
import trustme

import nearmost as nm
from servers import HOST, FileServer, Reply, cut_short, ignore_range, refuse
from support import ROOT, assert_same, clustered, raises, to_bytes

pytest_plugins = ["servers"]

ROWS = clustered(4000, 64)
QUERIES = clustered(8, 64, seed=1)
DATA = to_bytes(nm.build(ROWS, type="ivf_flat", metric="l2", nlist=32))
EXPECTED = nm.open(DATA).search(QUERIES, nprobe=4)
HASTY = {"retry_delay": 0.001, "retries": 2}


def assert_answers(index):
    assert_same(index.search(QUERIES, nprobe=4), EXPECTED)


@pytest.fixture
def url(web):
    return web.put("/a.index", DATA)


@pytest.mark.parametrize("kind", ["flat", "ivf", "ivf_rabitq", "ivf_sq", "hnsw"])
def test_a_url_gives_what_the_file_gives(web, kind):
    data = to_bytes(nm.build(ROWS[:1500], ids=range(9000, 7500, -1), type=kind, metric="l2"))
    local, index = nm.open(data), nm.open(web.put("/a.index", data))
    assert_same(index.search(QUERIES, refine=True), local.search(QUERIES, refine=True))
    assert index.verify() == local.verify()
    assert to_bytes(index) == data


def test_a_file_shorter_than_the_first_request_takes_no_other(web):
    url = web.put("/a.index", to_bytes(nm.build([[0], [5]], type="flat", metric="l2")))
    web.faults.append(ignore_range)
    assert list(nm.open(url).search([4], 1).ids) == [1]
    assert len(web.requests) == 1


def test_neighbouring_lists_share_a_request_and_searches_share_connections(web, url):
    index = nm.open(url, memory_budget=0, remote={"connections": 2})
    web.requests.clear()
    for _ in range(10):
        index.search(QUERIES[0], nprobe=32)
    assert len(web.requests) <= 20
    assert len({request.client_port for request in web.requests}) <= 2


def test_the_requests_of_a_read_are_in_flight_together(web, url):
    index = nm.open(url)
    meeting = threading.Barrier(2, timeout=10)

    def meet(request, answer):
        meeting.wait()
        return answer(request)

    web.faults += [meet, meet]
    assert_answers(index)
    assert not meeting.broken
    assert not web.faults


@pytest.mark.parametrize("when", ["open", "search"])
@pytest.mark.parametrize(
    "fault", [refuse(500), refuse(503, "SlowDown"), refuse(429), cut_short, ignore_range]
)
def test_a_passing_fault_is_retried(web, url, fault, when):
    web.faults += [fault] * 2 * (when == "open")
    index = nm.open(url, remote=HASTY)
    web.faults += [fault] * 2 * (when == "search")
    assert_answers(index)
    assert not web.faults


def shifted(request, answer):
    request.headers.replace_header("Range", "bytes=1-4096")
    return answer(request)


def without_etag(request, answer):
    reply = answer(request)
    del reply.headers["ETag"]
    return reply


@pytest.mark.parametrize(
    ("fault", "attempts", "code", "message"),
    [
        (refuse(503, "SlowDown"), 3, "unavailable", "HTTP 503 SlowDown, after 3 attempts"),
        (cut_short, 3, "unavailable", "partial file"),
        (ignore_range, 3, "not_supported", "ignores range requests"),
        (shifted, 3, "unavailable", "other bytes"),
        (without_etag, 1, "not_supported", "no ETag"),
        (refuse(403), 1, "permission_denied", "HTTP 403"),
        (refuse(404), 1, "not_found", "a.index': HTTP 404"),
    ],
)
def test_a_lasting_fault_is_named(web, url, fault, attempts, code, message):
    web.faults += [fault] * 5
    with raises(code, message):
        nm.open(url, remote=HASTY)
    assert len(web.requests) == attempts


def test_a_silent_server_times_out_and_the_index_recovers(web, url):
    index = nm.open(url, remote={"timeout": 0.4, "retries": 0})
    web.faults.append(web.delay())
    with raises("unavailable", "timed out after 0.4 s"):
        index.search(QUERIES, nprobe=4)
    web.faults.append(web.delay(0.01))
    assert_answers(index)


@pytest.mark.parametrize("replacement", [DATA[:-1] + b"?", DATA + b"?", DATA[:100]], ids=len)
def test_a_replaced_object_is_noticed(web, url, replacement):
    index = nm.open(url)
    web.put("/a.index", replacement)
    with raises("failed_precondition", "replaced since it was opened"):
        index.search(QUERIES, nprobe=4)


@pytest.mark.parametrize("size", [0, 10, 5000])
def test_a_short_object_is_damaged(web, size):
    with raises("data_loss", "cut short"):
        nm.open(web.put("/a.index", DATA[:size])).search(QUERIES)


@pytest.mark.parametrize("fault", [refuse(403, "hush hush"), refuse(500), cut_short, None])
def test_no_error_shows_a_secret_of_the_url(web, fault):
    url = web.put("/a.index", bytes(100)).replace("//", "//user:hush@")
    web.faults += [fault] * 3
    with pytest.raises(nm.Error, match=f"'{web.url}/a.index'") as caught:
        nm.open(f"{url}?X-Amz-Signature=hush#hush", remote=HASTY)
    assert "hush" not in str(caught.value)
    assert web.requests[0].path == "/a.index?X-Amz-Signature=hush"


def test_a_redirect_is_followed_without_the_password(web):
    with FileServer() as mirror:
        target = mirror.put("/a.index", DATA)
        web.answer = lambda _: Reply(302, b"moved", {"Location": target, "ETag": '"other"'})
        assert_answers(nm.open(web.url.replace("//", "//user:hush@") + "/old"))
    assert all("Authorization" in request.headers for request in web.requests)
    assert not any("Authorization" in request.headers for request in mirror.requests)


def test_spaces_and_accents_in_a_url_are_escaped_once(web):
    web.put("/a%20b%20%C3%A9", DATA)
    web.put("/a%20b%20%c3%a9", DATA)
    assert_answers(nm.open(f"{web.url}/a b%20é"))


def test_tls_is_verified_and_never_given_up(web, url, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    trusting = {"ca_file": tmp_path / "ca.pem"}
    with FileServer(authority.issue_cert(HOST)) as server:
        secure = server.put("/a.index", DATA)
        assert_answers(nm.open(secure, remote=trusting))
        with raises("permission_denied", "certificate is not trusted"):
            nm.open(secure)
        with raises("invalid_argument", "CA file"):
            nm.open(secure, remote={"ca_file": tmp_path / "missing.pem"})
        server.faults.append(refuse(302, Location=url))
        with raises("permission_denied", "less secure"):
            nm.open(secure, remote=trusting)
    assert web.requests == []
    impostor = FileServer(authority.issue_cert("other.invalid"))
    with impostor, raises("permission_denied", "another host"):
        nm.open(impostor.put("/a.index", DATA), remote=trusting)


def test_threads_share_a_remote_index(web, url):
    index = nm.open(url, memory_budget=0)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(assert_answers, [index] * 12))


@pytest.mark.parametrize("when", ["open", "search", "verify", "save", "upload"])
def test_ctrl_c_ends_a_wait_for_the_server(web, url, when):
    index = nm.open(url, remote={"retries": 0})
    calls = {
        "open": lambda: nm.open(url, remote={"retries": 0}),
        "search": lambda: index.search(QUERIES, nprobe=4),
        "verify": index.verify,
        "upload": lambda: nm.open(DATA).save("s3://b/a"),
        "save": lambda: to_bytes(index),
    }
    replies = []

    def interrupt(request, answer):
        signal.raise_signal(signal.SIGINT)
        replies.append(web.delay(10)(request, answer))
        return replies[-1]

    web.faults.append(interrupt)
    with pytest.raises(KeyboardInterrupt):
        calls[when]()
    assert replies == []
    assert_answers(index)


def test_a_forked_child_opens_connections_of_its_own(web, url):
    script = f"""
import os, nearmost as nm
index = nm.open({url!r}, memory_budget=0, remote={{"connections": 1}})
def search(): return list(index.search([0] * 64, nprobe=1).ids)
first = search()
if os.fork() == 0: os._exit(search() != first)
assert os.wait()[1] == 0 and search() == first
"""
    path = {"PYTHONPATH": str(ROOT / "bindings/python")}
    subprocess.run([sys.executable, "-c", script], env=os.environ | path, check=True, timeout=60)
    parent, child, parent_again = (request.client_port for request in web.requests[-3:])
    assert parent == parent_again != child


@pytest.mark.parametrize(
    ("source", "remote", "code", "message"),
    [
        ("gs://bucket/key", None, "not_supported", "not gs://"),
        ("s3://bucket", None, "invalid_argument", "s3://bucket/key"),
        ("s3://key:hush@bucket/key", None, "invalid_argument", "s3://bucket/key"),
        (Path("s3://bucket/key"), None, "invalid_argument", "one slash"),
        (f"http://{HOST}:hush/a", None, "invalid_argument", "malformed"),
        ("s3://b/k", {"endpoint": HOST}, "invalid_argument", "endpoint must start with http"),
        ("s3://b/k", {"region": "a/b"}, "invalid_argument", "region"),
        ("s3://b/k", {"timeout": 0}, "invalid_argument", "timeout"),
        ("s3://b/k", {"connections": 5000}, "invalid_argument", "connections"),
        ("s3://b/k", {"secret": "hush"}, "invalid_argument", "secret_access_key"),
        ("s3://b/k", {"secret_access_key": "hush"}, "invalid_argument", "both"),
        ("s3://b/k", {"credentials": ("a", "hush")}, "invalid_argument", "callable"),
        ("s3://b/k", {"credentials": lambda: "hush"}, "invalid_argument", "return a dict"),
        ("s3://b/k", "hush", "invalid_argument", "must be a dict"),
        ("local.index", {}, "invalid_argument", "only to a URL"),
    ],
)
def test_bad_urls_and_options_are_named(web, source, remote, code, message):
    with raises(code, message) as caught:
        nm.open(source, remote=remote)
    assert "hush" not in str(caught.value)
    assert web.requests == []


def test_only_s3_can_be_written(web, url):
    with raises("not_supported", "only s3://"):
        nm.open(DATA).save(url)


class Trickle(io.BytesIO):
    def read(self, size):
        return super().read(min(size, 1000))


def test_any_seekable_file_is_a_source(tmp_path):
    (tmp_path / "a.index").write_bytes(DATA)
    with fsspec.open(f"file://{tmp_path}/a.index") as file, ThreadPoolExecutor(4) as pool:
        list(pool.map(assert_answers, [nm.open(file, memory_budget=0)] * 8))
    assert_answers(nm.open(Trickle(DATA)))
    with raises("invalid_argument", "'rb'"):
        nm.open(io.StringIO())
    reading, writing = os.pipe()
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe, raises("invalid_argument", "not seekable"):
        nm.open(pipe)

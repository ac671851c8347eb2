"""Signed requests, credentials and uploads, against an S3 server."""

import time
from datetime import datetime, timedelta, timezone

import pytest

import nearmost as nm
from servers import BUCKET, cut_short, refuse
from support import assert_same, gaussian, raises, to_bytes, written

pytest_plugins = ["servers"]

ROWS = gaussian(2000, 16)
INDEX = nm.build(ROWS, type="flat", metric="l2")
DATA = to_bytes(INDEX)
HASTY = {"retry_delay": 0.001, "retries": 2}


def assert_answers(index):
    assert_same(index.search(ROWS[:3]), INDEX.search(ROWS[:3]))


@pytest.fixture(scope="module")
def two_parts():
    return nm.build(gaussian(17_000, 128), type="flat", metric="l2")


@pytest.mark.parametrize("key", ["plain.index", "dt=2024/a b+c&é漢%20?#.index", "a/../b//c"])
def test_the_environment_is_enough_to_save_and_open(s3, key):
    INDEX.save(f"s3://{BUCKET}/{key}")
    assert s3.get(key) == DATA
    assert_answers(nm.open(f"s3://{BUCKET}/{key}"))


def test_options_outrank_the_environment(s3, web):
    writer = nm.Writer(nm.Trainer({"type": "flat", "metric": "l2", "dimension": 16}).finish())
    writer.add(None, ROWS)
    writer.write(f"s3://{BUCKET}/written", remote=s3.options)
    assert s3.get("written") == written(writer)
    assert_answers(nm.open(f"s3://{BUCKET}/written", remote=s3.options))
    assert web.requests == []


def test_refusals_are_named(s3, monkeypatch):
    url = s3.put("a", DATA)
    with raises("not_found", f"'{url}b': HTTP 404 NoSuchKey"):
        nm.open(url + "b")
    with raises("not_found", "NoSuchBucket"):
        INDEX.save("s3://elsewhere/a")
    with raises("permission_denied", "SignatureDoesNotMatch") as caught:
        nm.open(url, remote=s3.keys | {"secret_access_key": "hush"})
    assert "hush" not in str(caught.value)
    with raises("invalid_argument", "control character"):
        nm.open(url, remote=s3.keys | {"session_token": "a\r\nb: c"})


def test_without_credentials_requests_are_unsigned(web):
    web.put("/public/a", DATA)
    assert_answers(nm.open("s3://public/a"))
    assert not any("Authorization" in request.headers for request in web.requests)
    web.faults.append(refuse(403, "AccessDenied"))
    with raises("permission_denied", "AWS_ACCESS_KEY_ID is not set"):
        nm.open("s3://public/a")


def test_a_bucket_can_go_in_the_host_name(web):
    web.put("/a", DATA)
    host = f"localhost:{web.server_port}"
    nm.open("s3://mine/a", remote={"endpoint": f"http://{host}", "virtual_hosted": True})
    assert web.requests[0].headers["Host"] == f"mine.{host}"


def test_a_replaced_object_is_noticed(s3):
    index = nm.open(s3.put("replaced", DATA))
    nm.build(ROWS + 1, type="flat", metric="l2").save(f"s3://{BUCKET}/replaced")
    with raises("failed_precondition", "replaced"):
        index.search(ROWS[0])


def counting_credentials(expiration=None):
    """Each call gives the next session token."""
    calls = []

    def credentials():
        calls.append(f"hush-{len(calls)}")
        keys = {"access_key_id": "a", "secret_access_key": "hush", "session_token": calls[-1]}
        return keys | {"expiration": expiration}

    return calls, {"credentials": credentials}


def test_credentials_are_asked_for_again_when_the_server_says_they_expired(web):
    web.put("/b/a", DATA)
    calls, remote = counting_credentials(datetime.now(timezone.utc) + timedelta(hours=1))
    index = nm.open("s3://b/a", remote=remote, memory_budget=0)
    assert_answers(index)
    assert len(calls) == 1
    web.faults.append(refuse(400, "ExpiredToken"))
    assert_answers(index)
    assert web.requests[-1].headers["x-amz-security-token"] == calls[-1] == "hush-1"
    assert "x-amz-security-token" in web.requests[-1].headers["Authorization"]

    web.answer = lambda request: refuse(400, "ExpiredToken")(request, None)
    with raises("permission_denied", "ExpiredToken") as caught:
        index.search(ROWS[0])
    assert "hush" not in str(caught.value)


def test_credentials_are_asked_for_again_before_they_expire(web):
    web.put("/b/a", DATA)
    calls, remote = counting_credentials(time.time() + 5)
    assert_answers(nm.open("s3://b/a", remote=remote))
    assert web.requests[-1].headers["x-amz-security-token"] == calls[-1] != "hush-0"
    with pytest.raises(ZeroDivisionError):
        nm.open("s3://b/a", remote={"credentials": lambda: 1 / 0})


def test_a_signed_request_follows_no_redirect(web):
    _, remote = counting_credentials()
    web.faults.append(refuse(307, Location=web.put("/elsewhere", DATA)))
    with raises("unavailable", "redirect is not followed"):
        nm.open("s3://b/a", remote=remote)
    web.faults.append(refuse(301, "PermanentRedirect", x_amz_bucket_region="eu-west-3"))
    with raises("invalid_argument", "region is eu-west-3, not auto"):
        nm.open("s3://b/a", remote=remote | {"region": "auto"})
    assert [request.path for request in web.requests] == ["/b/a"] * 2


def test_a_multipart_upload_outlasts_faults_at_each_step(s3, s3_proxy, two_parts):
    begin, parts = [refuse(503), None], [refuse(500), refuse(400, "RequestTimeout"), None, None]
    s3_proxy.faults += [*begin, *parts, refuse(200, "InternalError")]
    two_parts.save(f"s3://{BUCKET}/parts", remote=HASTY)
    assert [r.method for r in s3_proxy.requests] == ["POST"] * 2 + ["PUT"] * 4 + ["POST"] * 2
    assert s3.get("parts") == to_bytes(two_parts)
    assert s3.open_uploads() == []
    s3_proxy.faults += [None, cut_short]
    assert nm.open(f"s3://{BUCKET}/parts", remote=HASTY).verify() == "checksums"


def test_a_failed_upload_is_aborted_and_leaves_the_old_object(s3, s3_proxy, two_parts):
    url = s3.put("kept", DATA)
    s3_proxy.faults += [None, None, refuse(403, "AccessDenied")]
    with raises("permission_denied", "cannot write .*AccessDenied"):
        two_parts.save(url, remote={"connections": 1})
    assert s3_proxy.requests[-1].method == "DELETE"
    assert (s3.get("kept"), s3.open_uploads()) == (DATA, [])


def test_an_interrupted_upload_is_aborted(s3, s3_proxy):
    def interrupt(stage, done, total):
        if done == total:
            raise KeyboardInterrupt

    larger_than_one_batch = nm.build(gaussian(66_000, 128), type="flat", metric="l2")
    with pytest.raises(KeyboardInterrupt):
        larger_than_one_batch.save(s3.put("kept", DATA), progress=interrupt)
    assert [r.method for r in s3_proxy.requests] == ["POST", *["PUT"] * 4, "DELETE"]
    assert (s3.get("kept"), s3.open_uploads()) == (DATA, [])

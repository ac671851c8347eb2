"""Servers on the loopback address: S3, and a file server and a proxy that misbehave on demand.

A test module gets the fixtures with `pytest_plugins = ["servers"]`.
PYTEST_DONT_REWRITE lets it import from here as well.
"""

import hashlib
import http.client
import json
import os
import re
import ssl
import subprocess
import sys
import threading
from collections import deque
from contextlib import closing, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

HOST = "127.0.0.1"
BUCKET = "indexes"
REGION = "us-east-1"


@dataclass
class Request:
    method: str
    path: str
    headers: http.client.HTTPMessage
    body: bytes
    client_port: int


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    sent_bytes: int | None = None  # The connection is closed after this much of the body.


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = self.server.reply_to(
            Request(self.command, self.path, self.headers, body, self.client_address[1])
        )
        self.send_response_only(reply.status)
        for name, value in (reply.headers | {"Content-Length": len(reply.body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body[: reply.sent_bytes])
        self.close_connection |= reply.sent_bytes is not None

    do_GET = do_PUT = do_POST = do_DELETE = respond

    def handle(self):
        with suppress(OSError):  # Clients hang up on faults.
            super().handle()


class Server(ThreadingHTTPServer):
    """Replies with `answer(request)`. While there are `faults`, the next one replies in its place,
    as `fault(request, answer)`; None stands for no fault."""

    request_queue_size = 512

    def __init__(self, answer, certificate=None):
        super().__init__((HOST, 0), _Handler)
        self.answer = answer
        self.faults = deque()
        self.requests = []
        self.closing = threading.Event()
        self.url = f"{'https' if certificate else 'http'}://{HOST}:{self.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            certificate.configure_cert(context)
            self.socket = context.wrap_socket(self.socket, True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()

    def reply_to(self, request):
        self.requests.append(request)
        try:
            fault = self.faults.popleft()
        except IndexError:
            fault = None
        return fault(request, self.answer) if fault else self.answer(request)

    def delay(self, seconds=None):
        """A fault that holds the reply back, by default until the server closes."""

        def fault(request, answer):
            self.closing.wait(seconds)
            return Reply(503) if self.closing.is_set() else answer(request)

        return fault

    def server_close(self):
        self.closing.set()
        self.shutdown()
        super().server_close()


def refuse(status, code="", **headers):
    """A fault that replies as S3 does to a failure, quoting the request as S3 can."""

    def fault(request, _):
        body = f"<Error><Code>{code}</Code><Message>{request.path} {request.headers}</Message>"
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return Reply(status, f"{body}</Error>".encode(), named)

    return fault


def cut_short(request, answer):
    reply = answer(request)
    reply.sent_bytes = len(reply.body) // 2
    return reply


def ignore_range(request, answer):
    del request.headers["Range"]
    return answer(request)


class FileServer(Server):
    """Serves `files`, by path, with ranges and ETags."""

    def __init__(self, certificate=None):
        super().__init__(self._serve, certificate)
        self.files = {}

    def put(self, path, data):
        """Returns the URL."""
        self.files[path] = data, f'"{hashlib.sha256(data).hexdigest()}"'
        return self.url + path

    def _serve(self, request):
        if (path := request.path.partition("?")[0]) not in self.files:
            return Reply(404)
        data, etag = self.files[path]
        if "Range" not in request.headers:
            return Reply(200, data, {"ETag": etag})
        first, last = map(int, re.findall(r"\d+", request.headers["Range"]))
        if first >= len(data):
            return Reply(416)
        span = f"bytes {first}-{min(last, len(data) - 1)}/{len(data)}"
        return Reply(206, data[first : last + 1], {"ETag": etag, "Content-Range": span})


def forward_to(port):
    """An answer that leaves the Host header as it was signed."""

    def answer(request):
        headers = {name: value for name, value in request.headers.items() if name != "Expect"}
        with closing(http.client.HTTPConnection(HOST, port)) as connection:
            connection.request(request.method, request.path, request.body or None, headers)
            response = connection.getresponse()
            kept = {
                name: response.headers[name]
                for name in ("ETag", "Content-Range", "Last-Modified")
                if name in response.headers
            }
            return Reply(response.status, response.read(), kept)

    return answer


# Enough unsigned requests to make a user, its policy and its key.
_MOTO = f"""
import logging, os, sys
os.environ["INITIAL_NO_AUTH_ACTION_COUNT"] = "3"
from moto.server import ThreadedMotoServer
logging.disable()
server = ThreadedMotoServer("{HOST}", 0, verbose=False)
server.start()
print(server.get_host_and_port()[1], flush=True)
sys.stdin.read()
"""


class S3:
    """moto, checking signatures, with one bucket. `client` is boto3's. Either `options`, as the
    `remote` argument, or `environment` leads nearmost here."""

    def __init__(self, port):
        self.port = port
        self.endpoint = f"http://{HOST}:{port}"
        self.keys = {"access_key_id": "unchecked", "secret_access_key": "unchecked"}
        everything = {"Effect": "Allow", "Action": "*", "Resource": "*"}
        policy = json.dumps({"Version": "2012-10-17", "Statement": [everything]})
        with closing(self._client("iam")) as iam:
            iam.create_user(UserName="tester")
            iam.put_user_policy(UserName="tester", PolicyName="all", PolicyDocument=policy)
            key = iam.create_access_key(UserName="tester")["AccessKey"]
        self.keys = {
            "access_key_id": key["AccessKeyId"],
            "secret_access_key": key["SecretAccessKey"],
        }
        self.options = {"endpoint": self.endpoint, "region": REGION, **self.keys}
        self.environment = {"AWS_ENDPOINT_URL": self.endpoint, "AWS_REGION": REGION} | {
            f"AWS_{name.upper()}": value for name, value in self.keys.items()
        }
        self.client = self._client("s3")
        self.client.create_bucket(Bucket=BUCKET)

    def _client(self, service):
        import boto3  # Slow to import, and needed by few tests.

        keys = {f"aws_{name}": value for name, value in self.keys.items()}
        return boto3.client(service, REGION, endpoint_url=self.endpoint, **keys)

    def get(self, key):
        return self.client.get_object(Bucket=BUCKET, Key=key)["Body"].read()

    def put(self, key, data):
        """Returns the URL."""
        self.client.put_object(Bucket=BUCKET, Key=key, Body=data)
        return f"s3://{BUCKET}/{key}"

    def open_uploads(self):
        return self.client.list_multipart_uploads(Bucket=BUCKET).get("Uploads", [])


def _keep_to_loopback(patch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        patch.delenv(name)
    patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    patch.setenv("AWS_CONFIG_FILE", os.devnull)
    patch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
    patch.setenv("no_proxy", "*")


@pytest.fixture(scope="session")
def s3_server():
    """For fixtures that outlive a test. It sets no environment."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", _MOTO], **pipes) as process:
        with pytest.MonkeyPatch.context() as patch:
            _keep_to_loopback(patch)
            server = S3(int(process.stdout.readline()))
        with closing(server.client):
            yield server


@pytest.fixture
def s3(s3_server, monkeypatch):
    """The S3 server, which the environment now points at."""
    _keep_to_loopback(monkeypatch)
    for name, value in s3_server.environment.items():
        monkeypatch.setenv(name, value)
    return s3_server


@pytest.fixture
def s3_proxy(s3, monkeypatch):
    """A Server in front of `s3`, which the environment now points at."""
    with Server(forward_to(s3.port)) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        yield proxy


@pytest.fixture
def web(monkeypatch):
    """A FileServer. It is also the S3 endpoint, so that no mistake reaches another host."""
    _keep_to_loopback(monkeypatch)
    with FileServer() as server:
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
        yield server

"""Real servers for the tests. Each listens on loopback alone and reports to nobody."""

import contextlib
import itertools
import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import threading
import time
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from pyarrow import fs

from interop.runtimes.toolchains import installed
from interop.shards.on_ray import KEPT_LOCAL, LOOPBACK

KEY, SECRET = "test-key", "test/secret+"
RAY_SETTINGS = KEPT_LOCAL | {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}


def free_ports(count):
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]


def wait_for(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return result


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def s3_settings(port):
    """The environment in which an S3 client goes to that port and nowhere else."""
    return {
        "AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{port}",
        "AWS_ENDPOINT_URL_S3": f"http://{LOOPBACK}:{port}",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_EC2_METADATA_DISABLED": "true",
    }


@contextlib.contextmanager
def seaweedfs(folder, bucket="bucket"):
    """An S3 server with one empty bucket. This process's environment points at it meanwhile."""
    home = installed("seaweedfs")
    user = {"name": "tests", "credentials": [{"accessKey": KEY, "secretKey": SECRET}]}
    (folder / "users.json").write_text(json.dumps({"identities": [user | {"actions": ["Admin"]}]}))
    names = [
        f"{part}.port{kind}"
        for part in ("s3", "master", "volume", "filer")
        for kind in ("", ".grpc")
    ]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = [home / "bin/weed", "server", "-s3", "-dir=.", "-s3.config=users.json"]
    command += [f"-{name}={LOOPBACK}" for name in ("ip", "ip.bind", "s3.ip.bind")]
    command += [f"-{name}={port}" for name, port in ports.items()]
    command += ["-master.telemetry=false", "-s3.port.iceberg=0", "-volume.minFreeSpace=0"]
    command += ["-master.volumeSizeLimitMB=256", "-volume.max=64", "-master.electionTimeout=100ms"]
    command += ["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]
    before = dict(os.environ)
    with (
        (folder / "log").open("wb") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server,
    ):
        try:
            os.environ.update(s3_settings(ports["s3.port"]))
            wait_for(lambda: server.poll() is not None or _listens(ports["s3.port"]), "SeaweedFS")
            assert server.poll() is None, (folder / "log").read_text()
            maker, _ = fs.FileSystem.from_uri(f"s3://{bucket}/?allow_bucket_creation=true")
            maker.create_dir(bucket)
            yield f"s3://{bucket}"
        finally:
            server.kill()
            for name in s3_settings(0):
                os.environ.pop(name)
            os.environ.update(before)


@contextlib.contextmanager
def ray_cluster(folder):
    """The address of a cluster of one node with two workers."""
    (port,) = free_ports(1)
    command = [
        Path(sys.executable).with_name("ray"),
        "start",
        "--head",
        "--block",
        f"--port={port}",
    ]
    command += [f"--node-ip-address={LOOPBACK}", "--include-dashboard=false", "--num-cpus=2"]
    command += ["--disable-usage-stats", "--object-store-memory=100000000"]
    log = folder / "ray.log"
    with (
        log.open("wb") as output,
        subprocess.Popen(
            command,
            env=os.environ | RAY_SETTINGS | {"PYTHONUNBUFFERED": "1"},
            stdout=output,
            stderr=output,
            start_new_session=True,
        ) as head,
    ):
        try:
            wait_for(lambda: head.poll() is not None or "--block" in log.read_text(), "Ray")
            assert head.poll() is None, log.read_text()
            yield f"{LOOPBACK}:{port}"
        finally:
            os.killpg(head.pid, signal.SIGKILL)


class Faulty(ThreadingHTTPServer):
    """Passes requests on to the S3 server in the environment, and refuses those it is told to."""

    def __init__(self):
        super().__init__((LOOPBACK, 0), _Forwarder)
        self.store = os.environ["AWS_ENDPOINT_URL"].removeprefix("http://")
        self.refuse(lambda number: False)

    def handle_error(self, *_):
        """Clients drop the connections that they have kept open."""

    @property
    def settings(self):
        return f"?scheme=http&endpoint_override={LOOPBACK}:{self.server_port}&region=us-east-1"

    def refuse(self, rule):
        """`rule` is asked with each request's number, counting from 0 again."""
        self.rule, self.numbers, self.refused = rule, itertools.count(), 0


class _Forwarder(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        size = "chunked" in self.headers.get("Transfer-Encoding", "")
        while size:
            size = int(line := self.rfile.readline(), 16)
            body += line + self.rfile.read(size + 2)
        if self.server.rule(next(self.server.numbers)):
            self.server.refused += 1
            # A client would repeat a 503 for half a minute.
            status, content = 403, b"<Error><Code>AccessDenied</Code></Error>"
            headers = {"Content-Length": len(content), "Connection": "close"}
        else:
            with contextlib.closing(HTTPConnection(self.server.store)) as store:
                store.request(self.command, self.path, body, dict(self.headers))
                reply = store.getresponse()
                status, content, headers = reply.status, reply.read(), dict(reply.headers)
            if headers.pop("Transfer-Encoding", None):
                headers["Content-Length"] = len(content)
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = answer

    def handle_expect_100(self):
        super().handle_expect_100()
        self.wfile.flush()
        return True

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(server):
    with server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()

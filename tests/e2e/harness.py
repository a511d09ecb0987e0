"""Drives the real binary: its commands, and servers on free loopback ports."""

import http.client
import json
import os
import re
import signal
import socket
import ssl
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("COBBLE_BINARY", ROOT / "build" / "cobble")).resolve()
PATIENCE = 60  # Seconds. Only a failing test waits this long.


# A loopback port that stays ours, and refuses connections.
_CLOSED = socket.socket()
_CLOSED.bind(("127.0.0.1", 0))
# No test can reach real S3, a metadata service or the user's credentials by forgetting something.
NO_AWS = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_EC2_METADATA_SERVICE_ENDPOINT": f"http://127.0.0.1:{_CLOSED.getsockname()[1]}",
    "AWS_ENDPOINT_URL": f"http://127.0.0.1:{_CLOSED.getsockname()[1]}",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "no_proxy": "*",
}


def environment(extra=None):
    """The caller's, without the variables that would set options or lead to AWS."""
    dropped = ("COBBLE_", "AWS_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    return kept | NO_AWS | {"COBBLE_PRESET": "test"} | (extra or {})


def wait_until(condition, what):
    """Returns the first true result of `condition`."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.01)
    return result


def run(*arguments, status=0, stdin="", env=None, cwd=None):
    """Runs `cobble ARGUMENTS` and checks its exit status, unless `status` is None.

    Its output is bytes if `stdin` is, and otherwise text.
    """
    result = subprocess.run(
        [BINARY, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        encoding=None if isinstance(stdin, bytes) else "utf-8",
        env=environment(env),
        cwd=cwd,
        timeout=5 * PATIENCE,
        check=False,
    )
    assert status in (None, result.returncode), f"exit {result.returncode}: {result.stderr}"
    return result


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @classmethod
    def of(cls, response):
        return cls(response.status, response.headers, response.read())

    def json(self):
        return json.loads(self.body)

    def ok(self):
        """The JSON of a reply that must have succeeded."""
        assert 200 <= self.status < 300, self.body
        return self.json()

    def check_error(self, status, code, words=""):
        assert self.status == status, self.body[:500]
        error = self.json()["error"]
        assert error["code"] == code, error
        assert words in error["message"], error


class Server:
    """`cobble serve` on `data`. A restart keeps the data and takes new ports."""

    def __init__(self, data, *options, token=None, env=None, command="serve"):
        self.data = Path(data)
        self.command = ["serve", "--data", self.data] if command == "serve" else [command]
        self.options = [*map(str, options), *(["--token", token] if token else [])]
        self.token = token
        self.env = env
        self.process = None
        self.port = None
        self.redis_port = None
        self._log = self.data.with_name(self.data.name + ".log")

    @property
    def url(self):
        return f"{'https' if self.authority else 'http'}://127.0.0.1:{self.port}"

    @property
    def authority(self):
        """The certificate that clients must trust, if it speaks TLS."""
        if "--tls-cert" in self.options:
            return self.options[self.options.index("--tls-cert") + 1]
        return None

    @property
    def log(self):
        """What it has printed since it last started."""
        return self._log.read_text(errors="replace")

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    def start(self):
        listen = [] if "--listen" in self.options else ["--listen", "127.0.0.1:0"]
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [BINARY, *self.command, *listen, *self.options],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=environment(self.env),
            )
        self.port = self._announced_port(r"listening on https?://\S+:(\d+)\s")
        if "--redis-listen" in self.options:
            self.redis_port = self._announced_port(r"redis on \S+:(\d+)\s")
        return self

    def _announced_port(self, pattern):
        def announced():
            assert self.running, f"the server ended: {self.log}"
            return re.search(pattern, self.log)

        return int(wait_until(announced, "the server listens")[1])

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.wait()

    def wait(self):
        """Waits for a clean exit."""
        try:
            assert self.process.wait(PATIENCE) == 0, self.log
        finally:
            self.kill()

    def kill(self):
        """kill -9."""
        self.process.kill()
        self.process.wait()
        self.process = None

    def restart(self):
        """Stops it first, unless `stop` or `kill` has."""
        if self.process:
            self.stop()
        return self.start()

    def memory_bytes(self, figure="VmHWM"):
        """By default, the most that has been resident."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(rf"{figure}:\s+(\d+) kB", status)[1]) * 1024

    def cli(self, *arguments, **options):
        """Runs a command against this server."""
        token = ["--token", self.token] if self.token else []
        trust = ["--tls-ca", self.authority] if self.authority else []
        return run(*arguments, "--url", self.url, *token, *trust, **options)

    def connect(self, port=None):
        """A bare socket."""
        return socket.create_connection(("127.0.0.1", port or self.port), timeout=PATIENCE)

    def request(self, method, path, body=None, headers=None):
        """A dict or list is sent as JSON. A header whose value is None is left out."""
        if isinstance(body, dict | list):
            body = json.dumps(body)
        if isinstance(body, str):
            body = body.encode()
        headers = {"Authorization": self.token and f"Bearer {self.token}"} | (headers or {})
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        if self.authority:
            context = ssl.create_default_context(cafile=self.authority)
            connection.sock = context.wrap_socket(self.connect(), server_hostname="127.0.0.1")
        try:
            sent = {name: value for name, value in headers.items() if value is not None}
            connection.request(method, path, body, sent)
            return Reply.of(connection.getresponse())
        finally:
            connection.close()

    def get(self, path, headers=None):
        return self.request("GET", path, None, headers)

    def post(self, path, body=None, headers=None):
        return self.request("POST", path, body, headers)

    def write(self, values, table="default"):
        """Puts a dict of keys and their JSON values."""
        records = [{"key": key, "value": value} for key, value in values.items()]
        return self.post("/batch_write", {"table": table, "records": records}).ok()["token"]

    def read(self, keys, table="default"):
        """The keys that were found, with their JSON values."""
        results = self.post("/batch_get", {"table": table, "keys": list(keys)}).ok()["results"]
        return {each["key"]: each["value"] for each in results if each["status"] == "found"}

    def metric(self, series):
        """The value of one line of /metrics, named with its labels."""
        lines = self.get("/metrics").body.decode().splitlines()
        return float(dict(line.rsplit(" ", 1) for line in lines)[series])


def raw_request(method, path, body=b"", *headers, version="1.1"):
    """A request's bytes. It has the body's Content-Length unless `headers` frames it otherwise."""
    body = json.dumps(body).encode() if isinstance(body, dict) else body
    if not any(header.startswith(("Content-Length", "Transfer-Encoding")) for header in headers):
        headers = (*headers, f"Content-Length: {len(body)}")
    lines = [f"{method} {path} HTTP/{version}", "Host: localhost", *headers, "", ""]
    return "\r\n".join(lines).encode() + body


class Wire:
    """A connection on which a test decides every byte."""

    def __init__(self, server, port=None):
        self.socket = server.connect(port)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.input = self.socket.makefile("rb")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.input.close()
        self.socket.close()

    def send(self, data):
        self.socket.sendall(data)
        return self

    def trickle(self, data):
        for byte in data:
            self.send(bytes([byte]))
            time.sleep(0.001)  # Only so that the bytes tend to arrive apart.
        return self

    def reply(self, head_only=False):
        """The next HTTP reply. Without a Content-Length, its body is all that follows."""
        status = int(self.input.readline().split()[1])
        headers = http.client.parse_headers(self.input)
        size = 0 if head_only else int(headers.get("Content-Length", -1))
        return Reply(status, headers, self.input.read(size))

    def rest(self):
        """All that comes before the server closes."""
        return self.input.read()

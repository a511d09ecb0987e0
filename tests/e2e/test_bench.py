"""cobble-bench asks for what it says, and catches wrong replies. No test here judges a speed."""

import collections
import re
import signal
import socketserver
import subprocess
import sys
import threading
import time

import pytest

from harness import BINARY, PATIENCE, ROOT, environment, wait_until
from programs import conda_program

BENCH = BINARY.with_name("cobble-bench")
DATA = ["--data-size", "100KB", "--value-size", "1000"]
BRIEFLY = ["--seconds", "0.1", "--warm-up", "0.05"]
TINY = ["--data-size", "8MiB", "--seconds", "0.01", "--rounds", "1"]


def bench(*arguments, status=0):
    result = subprocess.run(
        [BENCH, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=environment(),
        timeout=5 * PATIENCE,
        check=False,
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result


def figures(output):
    """The one row that `load` prints."""
    names = ["rate", "MB/s", "spread", "p50", "p90", "p99", "p99.9", "server", "client", "disk"]
    cells = re.search(r"^127\.0\.0\.1:\d+ (.+)$", output, re.MULTILINE)[1].split()
    return {name: float(cell) for name, cell in zip(names, cells, strict=True) if cell != "-"}


class FakeRedis(socketserver.ThreadingTCPServer):
    """Knows MSET and MGET, notes the batches, and passes each reply's values through `alter`."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), FakeRedisConnection)
        self.url = f"redis://127.0.0.1:{self.server_address[1]}"
        self.values = {}
        self.batches = []
        self.alter = lambda values: values

    def answer(self, command, *words):
        if command == b"MSET":
            self.values.update(zip(words[::2], words[1::2], strict=True))
            return b"+OK\r\n"
        self.batches.append(words)
        values = self.alter([self.values[key] for key in words])
        bulks = [b"$-1\r\n" if v is None else b"$%d\r\n%s\r\n" % (len(v), v) for v in values]
        return b"*%d\r\n%s" % (len(values), b"".join(bulks))

    def handle_error(self, request, client_address):
        """The client hangs up when it finds a wrong reply."""


class FakeRedisConnection(socketserver.StreamRequestHandler):
    def handle(self):
        while header := self.rfile.readline():
            words = [self.read_word() for _ in range(int(header[1:]))]
            self.wfile.write(self.server.answer(*words))

    def read_word(self):
        return self.rfile.read(int(self.rfile.readline()[1:]) + 2)[:-2]


@pytest.fixture
def fake():
    with FakeRedis() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            bench("fill", server.url, *DATA)
            yield server
        finally:
            server.shutdown()


def change_byte(value, index):
    return value[:index] + (b"A" if value[index : index + 1] != b"A" else b"B") + value[index + 1 :]


@pytest.mark.parametrize(
    ("alter", "finding"),
    [
        (lambda values: [None, *values[1:]], "is missing"),
        (lambda values: [values[0][:-1], *values[1:]], "has 999 bytes, not 1000"),
        (lambda values: values[::-1], "does not carry its stamps"),
        (lambda values: [change_byte(values[0], 990), *values[1:]], "does not carry its stamps"),
        (lambda values: values[1:], "number of values"),
    ],
)
def test_the_timed_part_catches_wrong_values(fake, alter, finding):
    # A warm-up of no length is one batch.
    fake.alter = lambda values: alter(values) if len(fake.batches) > 1 else values
    assert finding in bench("load", fake.url, *DATA, "--warm-up", "0", status=1).stderr


@pytest.mark.parametrize("protocol", ["binary", "json", "redis"])
def test_each_protocol_is_measured_and_one_wrong_byte_is_caught(start_server, tmp_path, protocol):
    options = ["--redis-listen", "127.0.0.1:0", "--redis-table", "bench"]
    server = start_server(*options, token="secret")
    data = ["--data-size", "300KB", "--value-size", "100-100KiB", "--token", "secret"]
    bench("fill", server.url, *data, "--directory", tmp_path)
    target = {
        "binary": [server.url],
        "json": [server.url, "--json"],
        "redis": [f"redis://127.0.0.1:{server.redis_port}"],
    }[protocol]
    load = ["load", *target, *data, *BRIEFLY, "--keys", "100-200"]

    row = figures(bench(*load, "--server-pid", server.process.pid).stdout)
    assert 0 < row["p50"] <= row["p90"] <= row["p99"] <= row["p99.9"]
    assert min(row["rate"], row["server"], row["client"]) > 0

    exported = server.cli("export", "--table", "bench").stdout
    key, value = re.search(r'"key":"(\w+)","value":"([^"]+)"', exported).groups()
    server.write({key: change_byte(value.encode(), len(value) // 2).decode()}, table="bench")
    assert f"{key} differs from what was written" in bench(*load, status=1).stderr


def test_a_server_error_is_quoted(server):
    assert "table_not_found" in bench("load", server.url, *DATA, status=1).stderr


def test_an_open_loop_counts_the_wait_behind_earlier_batches(fake):
    fake.alter = lambda values: time.sleep(0.02) or values
    options = ["--rate", "1000", "--seconds", "0.02", "--warm-up", "0", "--connections", "1"]
    output = bench("load", fake.url, *DATA, *options).stdout
    # The last of 20 batches falls due within 20 ms, and cannot be answered before 400 ms.
    assert figures(output)["p99"] >= 380_000


def test_an_overloaded_open_loop_ends_and_says_so(fake):
    fake.alter = lambda values: time.sleep(0.05) or values
    options = ["--rate", "100000", "--seconds", "0.01", "--warm-up", "0", "--connections", "1"]
    unsent = re.search(r"(\d+) batches were never", bench("load", fake.url, *DATA, *options).stdout)
    assert int(unsent[1]) + len(fake.batches) == 1000 + 1


@pytest.mark.parametrize(("order", "top_share"), [([], 0.01), (["--zipf", "1"], 0.193)])
def test_keys_follow_the_distribution(fake, order, top_share):
    options = ["--keys", "10-20", "--rate", "3000", "--seconds", "0.1", "--warm-up", "0"]
    bench("load", fake.url, *DATA, *options, *order)
    assert {len(batch) for batch in fake.batches} == set(range(10, 21))
    counts = collections.Counter(key for batch in fake.batches for key in batch)
    assert max(counts.values()) / counts.total() == pytest.approx(top_share, abs=0.02)


def test_a_trace_is_replayed_in_order(fake, tmp_path):
    trace = tmp_path / "trace"
    trace.write_bytes(b"x\r\ny\r\n\r\nx\r\nz")
    options = ["--trace", trace, "--keys", "8", "--warm-up", "0", "--seconds", "0.01"]
    bench("load", fake.url, *DATA, *options)
    x, y, z = list(fake.values)[:3]
    assert fake.batches[-1] == (x, y, x, z) * 2


def summary(output):
    lines = output.split("== Ratios")[1].splitlines()[1:]
    pattern = r"(.+?) +(\d+\.\d\d(?:x| s)|\d+ MiB|\d+(?=$|  )|skipped)"
    return dict(re.match(pattern, line).groups() for line in lines)


def test_every_case_runs_and_leaves_nothing_behind(tmp_path):
    peers = ["--valkey", conda_program("valkey-server"), "--kvrocks", conda_program("kvrocks")]
    peers += ["--redis", conda_program("redis-server")]
    peers += ["--minio", conda_program("minio-server", "minio")]
    peers += ["--postgres", ROOT / "scripts" / "postgres"]
    peers += ["--client", ROOT / "bench" / "client.py", "--python", sys.executable]
    ratios = summary(bench("compare", *TINY, *peers, "--directory", tmp_path).stdout)
    listed = re.findall(r"^  (\S+)", bench("--help").stdout.split("Cases:")[1], re.MULTILINE)
    assert {subject.split(":")[0] for subject in ratios} == set(listed)
    assert "skipped" not in ratios.values()
    assert not list(tmp_path.iterdir())


def test_a_missing_peer_is_reported_as_skipped(tmp_path):
    peers = [f"--{peer}={tmp_path}/absent" for peer in ("valkey", "redis", "kvrocks")]
    output = bench("compare", "network-cached", *TINY, *peers, "--directory", tmp_path).stdout
    ratios = summary(output)
    assert ratios.pop("network-cached: Cobble, JSON / Cobble, binary").endswith("x")
    assert set(ratios.values()) == {"skipped"}


def test_an_interrupted_comparison_removes_its_data(tmp_path):
    command = [BENCH, "compare", "cached", *TINY, "--seconds", "1000", "--directory", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: list(tmp_path.glob("*/rocksdb")), "it has written data")
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 1
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["compare", "nonesuch"], "no case named 'nonesuch'"),
        (["load"], "takes one URL"),
        (["load", "127.0.0.1:1"], "must begin with http://"),
        (["compare", "--keys", "20-10"], "--keys: '10' is not a number from 20 to 10000"),
        (["compare", "--value-size", "1GiB"], "--value-size"),
        (["compare", "--rate", "nan"], "--rate"),
        (["compare", "--colour"], "--colour"),
    ],
)
def test_wrong_usage_is_named(arguments, words):
    assert words in bench(*arguments, status=2).stderr

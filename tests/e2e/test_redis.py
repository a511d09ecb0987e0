"""Reading with the Redis protocol."""

import json
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import redis

from harness import PATIENCE, Wire, raw_request, wait_until
from programs import conda_program, unavailable

LISTEN = ("--redis-listen", "127.0.0.1:0")
MIB = 1 << 20


def command(*words):
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(w), w) for w in words)


def client(server, **options):
    return redis.Redis("127.0.0.1", server.redis_port, **options)


@pytest.fixture
def server(start_server):
    server = start_server(*LISTEN)
    server.write({"a": 1})
    return server


@pytest.mark.parametrize("io", ["auto", "pread"])
def test_a_real_client_reads_raw_values(start_server, io):
    server = start_server(*LISTEN, "--redis-table", "t", "--io", io)
    with pytest.raises(redis.ResponseError, match='no table "t"'):
        client(server).get("a")
    values = {str(size): random.Random(size).randbytes(size) for size in (0, 1, 50_000, 9 * MIB)}
    for key, value in values.items():
        server.request("PUT", f"/tables/t/keys/{key}", value).ok()
    server.request("PUT", "/tables/t/keys/%00%0D%0A", b"\r\n").ok()
    with client(server.restart()) as reader:
        assert reader.ping()
        assert reader.mget([*values, "absent", "1"]) == [*values.values(), None, values["1"]]
        assert reader.get(b"\0\r\n") == b"\r\n"
        assert reader.mget(["1"] * 10_000) == [values["1"]] * 10_000


def test_a_pipeline_of_hits_and_misses_keeps_its_order(server):
    server.write({str(index): index for index in range(2000)})
    keys = random.Random(1).choices(range(2000), k=5000)
    pipeline = client(server.restart()).pipeline(transaction=False)
    for key in keys:
        pipeline.get(key)
    assert list(map(int, pipeline.execute())) == keys
    assert server.metric('cobble_requests_total{protocol="redis",route="GET",code="ok"}') == 5000


def test_commands_may_be_inline_or_in_pieces(server):
    with Wire(server, server.redis_port) as wire:
        wire.trickle(b"PING\r\n\r\n*0\r\nping hi\n" + command(b"mget", b"a", b"b"))
        wire.send(b"get  a\r\nQUIT\r\nPING\r\n")
        assert wire.rest() == b"+PONG\r\n$2\r\nhi\r\n*2\r\n$1\r\n1\r\n$-1\r\n$1\r\n1\r\n+OK\r\n"


def test_a_refused_command_leaves_the_connection_usable(server):
    with Wire(server, server.redis_port) as wire:
        for request, words in [
            (command(b"SET", b"a", bytes(MIB)), b"only reads"),
            (command(b"X\r\n+OK"), b"unknown command"),
            (command(b"SELECT", b"1"), b"--redis-table"),
            (command(b"GET"), b"wrong number of arguments"),
            (command(b"GET", b""), b"1 to 8192"),
            (command(b"GET", b"k" * 8193), b"limit is 8192"),
            (command(b"MGET", *[b"a"] * 10_001), b"limit is 10000"),
            (command(b"AUTH", b"x"), b"no token"),
            (b'GET "a"\r\n', b"quotes"),
        ]:
            line = wire.send(request + b"PING\r\n").input.readline()
            assert line.startswith(b"-ERR ")
            assert words in line
            assert wire.input.readline() == b"+PONG\r\n"


def test_broken_framing_is_refused_and_ends_the_connection(server):
    for request in (
        b"*x\r\n",
        b"*-5\r\n",
        b"*" + b"9" * 99,
        b"*1\r\n:1\r\n",
        b"*1\r\n$9999999999\r\n",
        b"*1\r\n$1\r\nab\r\n",
        b"x" * 99_999,
    ):
        with Wire(server, server.redis_port) as wire:
            (line,) = wire.send(request + b"PING\r\n").rest().splitlines()
            assert line.startswith(b"-ERR ")


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_a_browser_s_request_is_dropped(server, method):
    with Wire(server, server.redis_port) as wire:
        assert wire.send(raw_request(method, "/", b"GET a\r\n")).rest() == b""


def test_a_token_is_needed_first(start_server):
    server = start_server(*LISTEN, "--read-token", "reader", token="writer")
    server.write({"a": 1})
    assert client(server, password="reader").get("a") == b"1"
    assert client(server, username="default", password="writer").get("a") == b"1"
    with Wire(server, server.redis_port) as wire:
        wire.send(b"GET a\r\nAUTH wrong\r\nMGET a\r\nPING\r\n" + command(b"AUTH", b""))
        wire.send(command(b"MGET", *[b"k" * 8000] * 100))
        kinds = [line.split()[0] for line in wire.rest().splitlines()]
        assert kinds == [
            b"-NOAUTH",
            b"-WRONGPASS",
            b"-NOAUTH",
            b"-NOAUTH",
            b"-WRONGPASS",
            b"-NOAUTH",
        ]


def test_a_client_that_stops_reading_pins_one_reply(server):
    server.write({"k": "x" * MIB})
    with Wire(server, server.redis_port) as wire:
        wire.send(b"GET k\r\n" * 1000)
        assert wait_until(lambda: server.metric("cobble_reply_memory_bytes"), "it stalls") < 2 * MIB
        assert client(server).get("a") == b"1"
    wait_until(lambda: server.metric("cobble_reply_memory_bytes") == 0, "all is freed")


def test_a_transaction_is_one_read(server):
    server.write({"b": "xy"})
    pipeline = client(server, client_name="me").pipeline()
    pipeline.get("a").echo("hi").mget("absent", "b").exists("a", "a", "absent").strlen("b")
    assert pipeline.execute() == [b"1", b"hi", [None, b'"xy"'], 2, 4]
    assert server.metric("cobble_reads_total") == 1
    with pytest.raises(redis.ResponseError, match="only reads"):
        pipeline.get("a").set("a", 2).execute()
    with pytest.raises(redis.ResponseError, match="up to 10000 keys"):
        pipeline.mget(["a"] * 6000).mget(["a"] * 6000).execute()
    with Wire(server, server.redis_port) as wire:
        wire.send(
            b"EXEC\r\nMULTI\r\nGET a\r\nDISCARD\r\n"
            b"MULTI\r\nEXEC\r\nMULTI\r\nGET\r\nEXEC\r\nQUIT\r\n"
        )
        words = b" ".join(line.split()[0] for line in wire.rest().splitlines())
        assert words == b"-ERR +OK +QUEUED +OK +OK *0 +OK -ERR -EXECABORT +OK"


def test_hello_logs_in_and_chooses_the_protocol(start_server):
    server = start_server(*LISTEN, token="secret")
    server.write({"a": 1})
    with Wire(server, server.redis_port) as wire:
        wire.send(b"HELLO 3\r\nHELLO 4\r\nHELLO 3 AUTH default wrong\r\nGET a\r\n")
        kinds = [wire.input.readline().split()[0] for _ in range(4)]
        assert kinds == [b"-NOAUTH", b"-NOPROTO", b"-WRONGPASS", b"-NOAUTH"]
        wire.send(b"HELLO 3 AUTH default secret\r\nMGET a b\r\nHELLO 2\r\nGET b\r\nQUIT\r\n")
        _, third, second = re.split(rb"%7\r\n|\*14\r\n", wire.rest())
        assert b"proto\r\n:3\r\n" in third
        assert third.endswith(b"*2\r\n$1\r\n1\r\n_\r\n")
        assert second.endswith(b"$-1\r\n+OK\r\n")


def output_of(*command, **options):
    result = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=PATIENCE, **options
    )
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def test_redis_s_own_tools(server):
    for protocol in ("-2", "-3"):
        assert (
            output_of("redis-cli", protocol, "-p", server.redis_port, "MGET", "a", "b") == "1\n\n"
        )
    report = output_of(
        "redis-benchmark", "-p", server.redis_port, "-t", "ping,get", "-n", 200, "-P", 4, "-q"
    )
    assert report.count("requests per second") == 3


def test_the_current_python_and_node_clients_with_their_defaults(start_server, tmp_path):
    server = start_server(*LISTEN, token="secret")
    server.write({"a": 1})
    url = f"redis://:secret@127.0.0.1:{server.redis_port}"
    program = "import redis, sys; r = redis.from_url(sys.argv[1]); "
    program += "print(r.pipeline().mget('a', 'b').execute())"
    assert (
        output_of(conda_program("redis-py", "bin/python"), "-c", program, url) == "[[b'1', None]]\n"
    )
    project = shutil.copytree(Path(__file__).with_name("node"), tmp_path / "node")
    install = ["npm", "install", "--ignore-scripts", "--engine-strict", "--prefix", project]
    if not shutil.which("npm") or subprocess.run(install, check=False).returncode != 0:
        unavailable("npm could not install the Node.js clients, which need Node.js 26 on PATH")
    replies = json.loads(output_of("node", project / "redis_clients.mjs", url))
    assert replies == [[["1", None], ["1", 0]]] * 2

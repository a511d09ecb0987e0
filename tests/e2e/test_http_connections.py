"""HTTP's framing, clients that misbehave, and stopping."""

import base64
import json
import select
import signal
import socket
from contextlib import ExitStack

import pytest

from harness import PATIENCE, Wire, raw_request, wait_until

MIB = 1 << 20
KEY = "/tables/default/keys/k"
CHUNKED = "Transfer-Encoding: chunked"
BINARY = "Accept: application/x-cobble-batch"


def begin_put(wire, size):
    """Returns once the server is waiting for the body."""
    wire.send(raw_request("PUT", KEY, b"", f"Content-Length: {size}", "Expect: 100-continue"))
    assert wire.reply(head_only=True).status == 100
    return wire


def ask_without_reading(wire, copies):
    """Returns once the server has begun its reply."""
    wire.send(raw_request("POST", "/batch_get", {"keys": ["k"] * copies}, BINARY))
    assert select.select([wire.socket], [], [], PATIENCE)[0]
    return wire


def test_a_pipeline_is_answered_in_order(server):
    turns = [
        raw_request("PUT", KEY, str(turn).encode())
        + raw_request("HEAD", KEY)
        + raw_request("POST", "/nothing", b"a body to skip")
        + raw_request("GET", KEY) * 20
        for turn in range(50)
    ]
    with Wire(server) as wire:
        wire.send(b"\r\n".join(turns)).socket.shutdown(socket.SHUT_WR)
        for turn in range(50):
            wire.reply().ok()
            assert wire.reply(head_only=True).status == 200
            wire.reply().check_error(404, "not_found")
            assert [wire.reply().ok() for _ in range(20)] == [turn] * 20
        assert wire.rest() == b""


def test_a_request_may_come_in_any_pieces(server):
    chunks = b"2;note\r\nab\r\n1\r\nc\r\n0\r\nOrigin: null\r\n\r\n"
    with Wire(server) as wire:
        wire.trickle(raw_request("PUT", KEY, chunks, CHUNKED)).reply().ok()
        assert wire.trickle(raw_request("GET", KEY)).reply().body == b"abc"
        begin_put(wire, 3).send(b"xyz").reply().ok()
        assert wire.send(raw_request("GET", KEY)).reply().body == b"xyz"


def test_http_1_0_closes_unless_asked_and_gets_no_chunks(server):
    value = bytes(range(256)) * 10_000
    server.request("PUT", KEY, value).ok()
    with Wire(server) as wire:
        keep = "Connection: keep-alive"
        reply = wire.send(raw_request("GET", KEY, b"", keep, version="1.0")).reply()
        assert (reply.body, reply.headers["Connection"]) == (value, "keep-alive")
        wire.send(raw_request("POST", "/batch_get", {"keys": ["k"]}, keep, version="1.0"))
        assert base64.b64decode(wire.reply().ok()["results"][0]["value"]) == value
    with Wire(server) as wire:
        wire.send(b"GET /livez HTTP/1.0\r\n\r\n").reply().ok()
        assert wire.rest() == b""


def test_broken_framing_is_refused_and_ends_the_connection(server):
    for request, status, words in [
        (b"\x16\x03\x01\x02\x00", 400, "not valid HTTP"),
        (raw_request("PUT", KEY, b"", "Content-Length: -1"), 400, "Content-Length"),
        (raw_request("PUT", KEY, b"ab", "Content-Length: 1", "Content-Length: 2"), 400, "Length"),
        (raw_request("PUT", KEY, b"0\r\n\r\n", "Content-Length: 5", CHUNKED), 400, "Transfer"),
        (raw_request("PUT", KEY, b"ab", "Transfer-Encoding: gzip"), 400, "chunked"),
        (raw_request("PUT", KEY, b"ab", "Content-Encoding: gzip"), 400, "Content-Encoding"),
        (raw_request("PUT", KEY, b"zz\r\n", CHUNKED), 400, "chunk"),
        (raw_request("PUT", KEY, b"1;" + b"x" * 99_999, CHUNKED), 413, "32768"),
        (raw_request("GET", "/" + "x" * 99_999), 413, "32768"),
        (raw_request("GET", "/", b"", *["X: y"] * 20_000), 413, "32768"),
    ]:
        with Wire(server) as wire:
            reply = wire.send(request + raw_request("PUT", KEY, b"smuggled")).reply()
            reply.check_error(status, "too_large" if status == 413 else "invalid_argument", words)
            assert wire.rest() == b""
    with Wire(server) as wire:
        begin_put(wire, 10).send(b"half").socket.shutdown(socket.SHUT_WR)
        assert wire.rest() == b""
    assert server.get("/tables").ok() == {"tables": []}


def test_a_body_past_the_limit_gets_its_413(start_server):
    server = start_server("--max-body-bytes", "1MiB")
    server.request("PUT", KEY, bytes(MIB)).ok()
    # This client reads nothing until it has sent everything.
    server.request("PUT", KEY, bytes(40 * MIB)).check_error(413, "too_large", "1048576")
    server.request("PUT", KEY, iter([bytes(MIB)] * 40)).check_error(413, "too_large", "1048576")
    with Wire(server) as wire:
        wire.send(
            raw_request("PUT", KEY, b"", f"Content-Length: {1 << 50}", "Expect: 100-continue")
        )
        wire.reply().check_error(413, "too_large", "1048576")


def test_the_largest_value_and_reply_take_little_extra_memory(server):
    value = b"\x01" * (64 * MIB)
    server.request("PUT", "/tables/default", {"type": "text"}).ok()
    server.request("PUT", KEY, value).ok()
    server.request("PUT", KEY, value + b"x").check_error(413, "too_large", "64 MiB")
    server.restart()
    server.post("/batch_get", {"keys": ["k"] * 5}).check_error(413, "too_large", str(256 * MIB))
    assert server.get(KEY).body == value
    before = server.memory_bytes()
    with Wire(server) as wire:
        wire.send(raw_request("POST", "/batch_get", {"keys": ["k"]}, version="1.0"))
        assert sum(map(len, iter(lambda: wire.input.read(MIB), b""))) > 6 * len(value)
    # Rendering it whole would take six times its size. The rest is room for ASan's quarantine.
    assert server.memory_bytes() - before < 5 * len(value)


def test_clients_that_stop_reading_are_closed_longest_first(start_server):
    server = start_server("--reply-memory", "200MiB", "--stall-timeout", "1h")
    server.request("PUT", KEY, bytes(MIB)).ok()

    def served():
        with Wire(server) as wire:
            return len(ask_without_reading(wire, 40).reply().body) > 40 * MIB

    with Wire(server) as first, Wire(server) as second:
        ask_without_reading(first, 40)
        wait_until(lambda: server.metric("cobble_reply_memory_bytes") > 40 * MIB, "it stalls")
        ask_without_reading(second, 40)
        assert len(server.get(KEY).body) == MIB
        wait_until(served, "a third large reply has room")
        assert server.metric("cobble_connections_evicted_total") == 1
        assert len(first.reply().body) < 40 * MIB
        assert len(second.reply().body) > 40 * MIB
    wait_until(lambda: server.metric("cobble_reply_memory_bytes") == 0, "all is freed")


def test_a_pipeline_that_is_not_read_pins_one_reply(server):
    server.request("PUT", KEY, bytes(MIB)).ok()
    with Wire(server) as wire:
        wire.send(raw_request("GET", KEY) * 200)
        held = wait_until(lambda: server.metric("cobble_reply_memory_bytes"), "it stalls")
        assert held < 2 * MIB
        assert all(len(wire.reply().body) == MIB for _ in range(200))


def test_a_stalled_body_gives_way_to_a_new_one(start_server):
    server = start_server("--request-memory", "16MiB", "--stall-timeout", "1h")
    with Wire(server) as stalled:
        begin_put(stalled, 6 * MIB).send(bytes(6 * MIB - 1))
        wait_until(lambda: server.metric("cobble_request_memory_bytes") == 6 * MIB, "it is held")
        server.request("PUT", KEY, bytes(50_000)).ok()
        wait_until(
            lambda: server.request("PUT", KEY, bytes(6 * MIB)).status == 200, "there is room"
        )
        stalled.reply().check_error(503, "overloaded", str(16 * MIB))
    assert server.metric("cobble_request_memory_bytes") == 0


def test_idle_and_stalled_connections_time_out(start_server):
    server = start_server("--idle-timeout", "2s", "--stall-timeout", "1s")
    server.request("PUT", KEY, bytes(MIB)).ok()
    with Wire(server) as idle, Wire(server) as body, Wire(server) as deaf, Wire(server) as slow:
        begin_put(body, 10)
        ask_without_reading(deaf, 100)
        slow.send(b"GET /")
        wait_until(lambda: select.select([slow.send(b"x").socket], [], [], 0)[0], "it is cut off")
        slow.reply().check_error(408, "timed_out", "1000 ms")
        body.reply().check_error(408, "timed_out")
        assert idle.rest() == b""
        wait_until(lambda: server.metric("cobble_reply_memory_bytes") == 0, "the reply is dropped")
        assert len(deaf.rest()) < 100 * MIB


def test_connections_past_the_limit_are_told_so(start_server):
    server = start_server("--max-connections", 3)
    with ExitStack() as stack:
        wires = [stack.enter_context(Wire(server)) for _ in range(3)]
        server.get("/livez").check_error(503, "overloaded", "limit is 3")
        for wire in wires:
            wire.send(raw_request("GET", "/livez")).reply().ok()
    wait_until(lambda: server.get("/livez").status == 200, "there is room again")


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_a_stop_finishes_what_is_under_way(start_server, how):
    server = start_server("--stop-timeout", "1h")
    server.request("PUT", KEY, bytes(MIB)).ok()
    with Wire(server) as idle, Wire(server) as writer, Wire(server) as reader:
        begin_put(writer, 4)
        ask_without_reading(reader, 40)
        server.process.send_signal(how)
        assert idle.rest() == b""
        with pytest.raises(ConnectionRefusedError):
            server.connect()
        reply = writer.send(b"last").reply()
        assert "token" in json.loads(reply.body)
        assert reply.headers["Connection"] == "close"
        assert len(reader.reply().body) > 40 * MIB
    server.wait()
    assert server.restart().get(KEY).body == b"last"


def test_a_stop_does_not_wait_for_ever(start_server):
    server = start_server("--stop-timeout", "100ms", "--stall-timeout", "1h")
    with Wire(server) as stalled:
        begin_put(stalled, 4)
        server.stop()
        assert stalled.rest() == b""

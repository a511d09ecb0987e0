"""The package in python/."""

import os
import pickle
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import cobble
import numpy
import pytest

import clusters
from harness import PATIENCE


@pytest.fixture
def client(server):
    with cobble.connect(server.url) as connected:
        yield connected


def test_values_keep_their_type(client):
    raw = client.table("raw")
    token = raw.write({b"\xff": b"\0", "text": "abcd", "empty": b""})
    assert raw.batch_get([b"\xff", "text", "absent", "empty"], after=token) == [
        b"\0",
        b"abcd",
        None,
        b"",
    ]
    raw.write({"new": b"1"}, delete=["text"])
    assert raw.batch_get(["text", "new"]) == [None, b"1"]
    table = client.table()
    table.write({"é": {"n": 2**70}, "zero": 0})
    assert table.get_json(["é", "absent", "zero"]) == [{"n": 2**70}, None, 0]
    with pytest.raises(TypeError, match="not bytes"):
        table.write({"a": b"1"})
    with pytest.raises(TypeError, match="list of keys"):
        table.batch_get("abc")
    assert [each["name"] for each in client.tables()] == ["default", "raw"]


@pytest.mark.parametrize("vector_type", ["f32", "f16", "int8"])
def test_pages_are_numpy_views_and_select_agrees_with_them(client, vector_type):
    vectors = numpy.random.default_rng(1).normal(size=(5, 33)).astype("f4")
    passages = [
        {"text": f"é{n}", "n": n, "vectors": {"a": [1, 2], "b": v}} for n, v in enumerate(vectors)
    ]
    table = client.table().create(type="pages", vector_type=vector_type, hash_keys=True)
    keys = [cobble.page_key(url) for url in ("https://example.org/é", "absent")]
    table.write({keys[0]: {"title": "T", "passages": passages}})
    page, absent = table.get_pages(keys)
    assert (absent, page.fields, page.embeddings) == (None, {"title": "T"}, {"a": 2, "b": 33})
    assert (page.texts[4], page.passage_fields[4]) == ("é4", {"n": 4})
    assert not page.stored_vectors("b").flags.owndata
    numpy.testing.assert_allclose(
        page.vectors("b"), vectors, atol={"f32": 0, "f16": 2e-3, "int8": 2e-2}[vector_type]
    )
    for query in (vectors[3], vectors[3].tolist()):
        found, missing = table.select(keys, query, 2, embedding="b", fields=True)
        best = found.passages[0]
        assert (best.text, best.fields, best.score) == ("é3", {"n": 3}, pytest.approx(1, abs=1e-3))
        assert (len(found.passages), missing.status) == (2, "missing")


def test_events(client):
    start = datetime(2027, 1, 1, tzinfo=UTC)
    written = [
        cobble.Event("a", start + timedelta(microseconds=500 * n), "e", {"k": n % 2})
        for n in range(50)
    ]
    events = client.table().events
    events.write(written)
    assert list(events.read("a", page_size=7)) == written[::-1]
    assert events.page("a", end=written[2].time, filter={"k": 1}).events == written[1:2]
    assert (events.count("a", written[10].time), events.distinct("a", "k")) == (40, [0, 1])
    events.delete("a")
    assert events.count("a") == 0


def test_errors_are_raised_by_code(start_server):
    server = start_server("--read-token", "reader", token="writer")
    server.write({"a": 1})
    reader = cobble.connect(server.url, token="reader")
    for kind, call in {
        cobble.Unauthorized: cobble.connect(server.url, token="").status,
        cobble.Forbidden: reader.table().drop,
        cobble.TableNotFound: lambda: reader.table("absent").batch_get(["a"]),
        cobble.TooLarge: lambda: reader.table().batch_get(["a"] * 10_001),
        cobble.InvalidRequest: lambda: reader.table().batch_get([""]),
    }.items():
        with pytest.raises(kind) as raised:
            call()
        assert pickle.loads(pickle.dumps(raised.value)).code == raised.value.code
    with clusters.frozen(server), pytest.raises(cobble.TimedOut):
        cobble.connect(server.url, timeout=0.05).status()
    server.kill()
    with pytest.raises(cobble.Unavailable, match="refused"):
        reader.status()


def test_connections_survive_threads_forks_and_a_restart(server, client):
    table = client.table()
    table.write({str(number): number for number in range(200)})

    def read_all():
        return [table.get_json([str(number)])[0] for number in range(200)] == [*range(200)]

    if (child := os.fork()) == 0:
        try:
            os._exit(0 if read_all() else 1)
        finally:
            os._exit(2)
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda _: read_all(), range(4)))
    assert os.waitpid(child, 0)[1] == 0
    server.options += ["--listen", f"127.0.0.1:{server.port}"]
    server.restart()
    assert read_all()


@contextmanager
def table_answering(*replies):
    """Of a server that gives each reply to one connection, which it then closes."""
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:

        def serve():
            for reply in replies:
                with listener.accept()[0] as peer:
                    peer.recv(65536)
                    peer.sendall(reply)

        listener.settimeout(PATIENCE)
        pool.submit(serve)
        with cobble.connect(f"http://127.0.0.1:{listener.getsockname()[1]}") as connected:
            yield connected.table()


HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: application/x-cobble-batch\r\nConnection: close\r\n"
BATCH = struct.pack("<I4q", 4, 3, -1, -2, 2) + b"abcde"
FRAMINGS = {
    "length": HEAD + b"Content-Length: %d\r\n\r\n%s" % (len(BATCH), BATCH),
    "chunks": HEAD
    + b"Transfer-Encoding: chunked\r\n\r\n5;a=b\r\n%s\r\n24\r\n%s\r\n0" % (BATCH[:5], BATCH[5:]),
    "closing": HEAD + b"\r\n" + BATCH,
}


@pytest.mark.parametrize("framing", FRAMINGS)
def test_a_reply_is_read_in_any_framing_of_a_proxy_but_only_whole(framing):
    whole = FRAMINGS[framing]
    with table_answering(whole, *(whole[:size] for size in range(len(whole)))) as table:
        values = table.batch_get(list("abcd"), partial=True)
        assert (values, values.unavailable) == ([b"abc", None, None, b"de"], [2])
        for _ in whole:
            with pytest.raises(cobble.Unavailable):
                table.batch_get(list("abcd"))

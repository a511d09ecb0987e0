"""Pages tables and /select, over HTTP."""

import base64
import json
import math
import random
import socket
import struct
import subprocess
import sys
import threading

import pytest

from harness import BINARY, ROOT, environment
from pages import chosen, create, f32, page_of, random_vector, ranking, select


def write_text(server, page):
    return server.post(
        "/batch_write", f'{{"table":"default","records":[{{"key":"a","value":{page}}}]}}'
    )


def test_what_goes_in_comes_out(server):
    create(server)
    both = {"text": "", "vector": [1, 2], "vectors": {"e5": [0.5], "é": [-1e-40, 3e38]}, "n": None}
    pages = {
        "full": {
            "url": "u",
            "metadata": {"a": [1, {}]},
            "passages": [both, both | {"text": '"\n☃'}],
        },
        "named": page_of([0.1, 0.25], name="default"),
        "plain": {"passages": [{"text": "no vector"}]},
        "empty": {"passages": []},
    }
    server.write(pages)
    assert server.restart().read(pages) == pages
    bare = server.post("/batch_get", {"keys": ["full", "x"], "vectors": False}).ok()["results"]
    assert bare[0]["value"] == pages["full"] | {
        "passages": [{"text": "", "n": None}, {"text": '"\n☃', "n": None}]
    }
    assert bare[1]["status"] == "missing"
    options = server.get("/tables/default").ok()["options"]
    assert options["embeddings"] == {"default": 2, "e5": 1, "é": 2}


@pytest.mark.parametrize("metric", ["cosine", "dot"])
@pytest.mark.parametrize("scale", [1, 1e37, 1e-42])
def test_f32_agrees_with_a_plain_reference(server, metric, scale):
    generator = random.Random(1)
    vectors = [random_vector(generator, 300, scale) for _ in range(20)]
    # Against a constant query, a vector's permutations differ only by rounding.
    vectors += [generator.sample(vectors[0], 300) for _ in range(8)] + [vectors[3], [0] * 300]
    create(server)
    server.write({"a": page_of(*vectors)})
    for query in random_vector(generator, 300, scale), [f32(0.1)] * 300, vectors[3], [0] * 300:
        expected = ranking(query, vectors, metric)
        for top_k in 1, 3, 14, 100:
            reply = select(server, ["a"], query, metric=metric, top_k=top_k)
            assert chosen(reply) == [[index for index, _ in expected[:top_k]]]
            assert [each["score"] for each in reply.ok()["results"][0]["passages"]] == [
                pytest.approx(score, rel=1e-9, abs=0) for _, score in expected[:top_k]
            ]


@pytest.mark.parametrize(("vector_type", "tolerance"), [("f16", 2e-4), ("int8", 4e-3)])
@pytest.mark.parametrize("query_scale", [1, 1e30, 1e-30])
def test_smaller_types_score_nearly_the_same(server, vector_type, tolerance, query_scale):
    generator = random.Random(2)
    vectors = [random_vector(generator, 200, 10**power) for power in range(-3, 4)] + [[0] * 200]
    query = random_vector(generator, 200, query_scale)
    create(server, vector_type)
    server.write({"a": page_of(*vectors)})
    for metric in "cosine", "dot":
        (result,) = select(server, ["a"], query, metric=metric, top_k=8).ok()["results"]
        scores = {each["index"]: each["score"] for each in result["passages"]}
        for index, score in ranking(query, vectors, metric):
            size = math.hypot(*query) * math.hypot(*vectors[index]) if metric == "dot" else 1
            assert abs(scores[index] - score) <= tolerance * size


def test_each_key_has_a_status(server):
    create(server)
    server.write({"old": page_of([1, 0], name="v1"), "empty": {"passages": []}})
    assert chosen(select(server, ["old", "x", "empty", "old"], [1, 1])) == [[0], "missing", [], [0]]
    server.write({"new": page_of([1, 0, 0], [0, 1, 0], name="v2")})
    for _ in range(2):
        assert chosen(select(server, ["new"], [0, 1, 0], embedding="v2")) == [[1, 0]]
        assert chosen(select(server, ["old"], [0, 1, 0], embedding="v2")) == ["no_embedding"]
        select(server, ["old"], [1, 1]).check_error(400, "invalid_argument", '"v1", "v2"')
        select(server, ["x"], [1], embedding="v3").check_error(400, "invalid_argument", "unknown")
        server.restart()


def test_max_bytes_goes_to_the_best_scores(server):
    def page(*passages):
        return {"passages": [{"text": text, "vector": [score]} for text, score in passages]}

    create(server)
    server.write(
        {"a": page(("x" * 99, 9), ("é" * 5, 5), ("x", 1)), "b": page(("x" * 10, 5), ("x" * 10, 7))}
    )
    for budget, expected in [
        (0, [[], []]),
        (19, [[], [1]]),
        (20, [[1], [1]]),
        (31, [[1, 2], [1, 0]]),
        (100, [[0], []]),
        (130, [[0, 1, 2], [1, 0]]),
    ]:
        assert chosen(select(server, ["a", "b"], [1], metric="dot", max_bytes=budget)) == expected


def test_urls_base64_fields_and_the_binary_reply(server):
    server.cli("table", "create", "default", "--type", "pages", "--hash-keys")
    page = {"title": "T", "passages": [{"text": "one", "vector": [3, 4], "n": 1}]}
    server.post("/batch_write", {"records": [{"url": "https://a", "value": page}]}).ok()
    query = base64.b64encode(struct.pack("<2f", 1, 0)).decode()
    request = {"urls": ["https://a"], "vector_base64": query}
    passage = {"index": 0, "score": 0.6, "text": "one"}
    assert server.post("/select", request).ok()["results"][0]["passages"] == [passage]
    (result,) = server.post("/select", request | {"fields": True}).ok()["results"]
    assert result["fields"] == {"title": "T"}
    assert result["passages"] == [passage | {"fields": {"n": 1}}]
    raw = server.post("/select", request, {"Accept": "application/x-cobble-batch"}).body
    assert raw == struct.pack("<Iq BII IdI3sI", 1, 32, 0, 0, 1, 0, 0.6, 3, b"one", 0)


def test_the_encoding_is_as_documented(server):
    create(server, "int8")
    head = b"CPG\1" + struct.pack("<BBHI IB2s 3I", 2, 0, 1, 1, 2, 2, b"e5", 7, 9, 9)
    head += struct.pack("<df", math.sqrt(127**2 + 32**2), 0.5)
    raw = head.ljust(64, b"\0") + struct.pack("<2b", 127, -32) + b'{"a":1}hi'
    page = {"a": 1, "passages": [{"text": "hi", "vectors": {"e5": [0.5, -0.125]}}]}
    path = "/tables/default/keys/"
    server.request("PUT", path + "json", page, {"Content-Type": "application/json"}).ok()
    assert server.get(path + "json").body == raw
    server.request("PUT", path + "raw", raw).ok()
    server.request("PUT", path + "x", raw[:-1]).check_error(400, "invalid_value", "not an encoded")
    wrong_norm = raw[:33] + b"\1" + raw[34:]
    server.request("PUT", path + "x", wrong_norm).check_error(400, "invalid_value", "offset 33")


def test_bad_pages_are_refused(server):
    create(server, "f16")
    server.write({"first": page_of([1, 2])})
    for passages, words in [
        ('{"text":"","vector":[1,NaN]}', "element 1: NaN is not a finite"),
        ('{"text":"","vector":[1,1e39]}', "beyond f32"),
        ('{"text":"","vector":[1,65520]}', "f16 holds at most 65504"),
        ('{"text":"","vector":[1e-9,0]}', "f16 cannot hold"),
        ('{"text":"","vector":[1e-60,0]}', "too small for f32"),
        ('{"text":"","vector":[1,"2"]}', "found a string"),
        ('{"text":"","vector":[]}', "1 to 65536 dimensions"),
        ('{"text":"","vector":[1,2,3]}', "3 dimensions here, and 2"),
        ('{"text":"","vector":[1,2]},{"text":"","vector":[1]}', "passage 1"),
        ('{"text":"","vector":[1,2]},{"text":""}', 'lacks embedding "default"'),
        ('{"text":""},{"text":"","vector":[1,2]}', "which passage 0 lacks"),
        ('{"text":"","vector":[1,2],"vectors":{"default":[1,2]}}', "twice"),
        ('{"text":"","vectors":{"":[1]}}', "cannot name an embedding"),
        ('{"vector":[1,2]}', 'needs "text"'),
        ('"text"', "expected an object"),
    ]:
        write_text(server, f'{{"passages":[{passages}]}}').check_error(400, "invalid_value", words)
    write_text(server, "{}").check_error(400, "invalid_value", 'needs "passages"')
    assert server.read(["a"]) == {}


def test_bad_selects_are_refused(server):
    create(server)
    server.write({"a": page_of([1, 2])})
    server.write({"a": 1}, table="json")
    not_a_number = base64.b64encode(struct.pack("<2f", 1, math.nan)).decode()
    for request, words in [
        ({"vector": [1, 2, 3]}, '3 dimensions, and embedding "default" has 2'),
        ({"vector": []}, "dimensions"),
        ({"vector": [1, math.inf]}, "not a finite number"),
        ({"vector_base64": not_a_number}, "element 1 is NaN"),
        ({"vector_base64": "AAAA"}, "3 bytes"),
        ({"vector": [1, 2], "vector_base64": "AAAA"}, "not both"),
        ({}, 'needs "vector"'),
        ({"vector": [1, 2], "top_k": 0}, "at least 1"),
        ({"vector": [1, 2], "metric": "l2"}, "cosine, dot"),
        ({"vector": [1, 2], "table": "json"}, "need a pages table"),
    ]:
        reply = server.post("/select", {"keys": ["a"], **request})
        reply.check_error(400, "invalid_argument", words)
    select(server, ["a"], [0.25] * 65537).check_error(413, "too_large", "65536")


def test_a_replace_may_change_the_model_but_not_the_vector_type(server):
    line = json.dumps({"key": "new", **page_of([0, 0, 1])})
    create(server)
    server.write({"old": page_of([1, 0]), "other": page_of([1], name="gone")})
    replace = ["import", "-", "--replace"]
    refused = server.cli(*replace, "--vector-type", "int8", stdin=line, status=1)
    assert "stores f32 vectors, not int8" in refused.stderr
    server.cli("table", "prepare", "default")
    server.write({"during": page_of([0, 1])})
    server.cli(*replace, stdin=line)
    server.write({"after": page_of([0, 1, 0])})
    keys = ["old", "during", "new", "after"]
    assert chosen(select(server, keys, [1, 1, 1])) == ["missing", "no_embedding", [0], [0]]
    server.cli("table", "rollback", "default")
    reply = select(server, keys, [1, 1], embedding="default")
    assert chosen(reply) == [[0], [0], "missing", "no_embedding"]


class Relay:
    """Passes one connection on to a server, and counts the bytes that come back."""

    def __init__(self, server):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        self.returned = []
        threading.Thread(target=self.accept, args=(server,), daemon=True).start()

    def accept(self, server):
        with self.listener, self.listener.accept()[0] as near, server.connect() as far:
            back = threading.Thread(target=self.copy, args=(far, near, self.returned), daemon=True)
            back.start()
            self.copy(near, far, [])
            far.shutdown(socket.SHUT_RDWR)
            back.join()

    @staticmethod
    def copy(source, target, sizes):
        while data := source.recv(65536):
            sizes.append(len(data))
            target.sendall(data)


def test_the_retrieval_example_receives_only_its_context(server, tmp_path):
    def context(place):
        command = [BINARY.with_name("example-retrieval"), place, "How hard is quarry 17's basalt?"]
        return subprocess.check_output(command, text=True, env=environment(), timeout=60)

    relay = Relay(server)
    printed = context(relay.url)
    assert printed == context(tmp_path / "store")
    assert '/quarries/17"}\n- The basalt of quarry 17 is very hard.\n' in printed
    passages = [line[2:] for line in printed.splitlines() if line.startswith("- ")]
    assert 350 < sum(map(len, passages)) <= 400
    assert sum(relay.returned) < 12_000  # The 120 pages have 1.5 MB.


def test_the_recall_script_sees_what_rounding_loses(tmp_path):
    generator = random.Random(3)
    source = tmp_path / "passages.jsonl"
    # One large element leaves int8 few steps for the others.
    vectors = [[300, *random_vector(generator, 15)] for _ in range(40)]
    records = [{"doc": n % 2, "text": "", "vector": vector} for n, vector in enumerate(vectors)]
    source.write_text("\n".join(map(json.dumps, records)))
    script = [sys.executable, ROOT / "scripts" / "recall.py", "--cobble", BINARY]
    output = subprocess.check_output(
        [*script, source, "--key", "doc", "--text", "text"], text=True, env=environment()
    )
    recall = {line.split()[0]: float(line.split()[1]) for line in output.splitlines()[2:]}
    assert recall["f32"] == 1
    assert 0 < recall["int8"] < recall["f16"]

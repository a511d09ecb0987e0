"""Reading and writing over HTTP."""

import base64
import hashlib
import json
import random
import struct
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

BINARY = {"Accept": "application/x-cobble-batch"}
MIB = 1 << 20


def unframe(body):
    """The values of a binary reply, with the negative length in place of an absent one."""
    (count,) = struct.unpack_from("<I", body)
    offset = 4 + 8 * count
    values = []
    for length in struct.unpack_from(f"<{count}q", body, 4):
        values.append(body[offset : offset + length] if length >= 0 else length)
        offset += max(length, 0)
    assert offset == len(body)
    return values


def test_a_batch_comes_back_in_order_with_its_digits(server):
    body = '{"records":[{"key":"a","value":{"n":1.50,"big":123456789012345678901234567890}},'
    token = server.post("/batch_write", body + '{"key":"é\\n","value":null}]}').ok()["token"]
    reply = server.post("/batch_get", {"keys": ["a", "b", "é\n", "a"], "after": token})
    assert b'{"n":1.50,"big":123456789012345678901234567890}' in reply.body
    found = {
        "key": "a",
        "status": "found",
        "value": {"n": 1.5, "big": 123456789012345678901234567890},
    }
    assert reply.ok() == {
        "table": "default",
        "version": 1,
        "results": [
            found,
            {"key": "b", "status": "missing"},
            {"key": "é\n", "status": "found", "value": None},
            found,
        ],
    }
    server.post("/batch_write", {"records": [{"key": "a", "delete": True}]}).ok()
    assert server.read(["a"]) == {}
    assert server.post("/batch_get", {"keys": []}).ok()["results"] == []


@pytest.mark.parametrize("io", ["auto", "pread"])
def test_values_of_every_size_survive_a_kill(start_server, io):
    server = start_server("--io", io)
    assert server.get("/status").ok()["io"] in ({"uring", "pread"} if io == "auto" else {io})
    sizes = [0, 1, 1023, 1024, 4096, 50_000, 3 * MIB + 1]
    values = {str(size): random.Random(size).randbytes(size) for size in sizes}
    for key, value in values.items():
        server.request("PUT", f"/tables/default/keys/{key}", value).ok()
    server.kill()
    server.restart()
    for _ in ("from the disk", "from the cache"):
        reply = server.post("/batch_get", {"keys": [*values, "absent"]}, BINARY)
        assert reply.headers["Content-Type"] == BINARY["Accept"]
        assert unframe(reply.body) == [*values.values(), -1]
        assert {key: base64.b64decode(text) for key, text in server.read(values).items()} == values


@pytest.mark.parametrize("io", ["auto", "pread"])
def test_a_flipped_byte_is_an_error_and_never_a_miss(start_server, io):
    server = start_server("--io", io)
    server.write({"bad": "B" * 50_000, "good": "G" * 50_000})
    server.stop()
    for path in (server.data / "objects").rglob("*"):
        if path.is_file() and (at := path.read_bytes().find(b"B" * 50_000)) >= 0:
            path.chmod(0o600)
            with path.open("r+b") as file:
                file.seek(at + 100)
                file.write(b"b")
    server.restart()
    keys = {"keys": ["good", "bad", "absent"]}
    server.post("/batch_get", keys).check_error(503, "corrupt")
    server.get("/tables/default/keys/bad").check_error(503, "corrupt")
    results = server.post("/batch_get", keys | {"partial": True}).ok()["results"]
    assert [each["status"] for each in results] == ["found", "unavailable", "missing"]
    assert unframe(server.post("/batch_get", keys | {"partial": True}, BINARY).body)[1:] == [-2, -1]
    assert server.post("/verify").ok()["damage"]


def test_readers_and_writers_share_the_server(start_server):
    server = start_server("--threads", 3, "--cache", "1MiB")
    server.write({"first": 0})

    def work(worker):
        for turn in range(20):
            values = {f"{worker}/{index}": f"{turn:03}" * 3000 for index in range(12)}
            server.write(values)
            assert server.read(values) == values

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


def test_urls_are_hashed_and_the_table_remembers(server):
    url = "https://example.org/é?q=1"
    key = hashlib.sha256(url.encode()).hexdigest()[:32]
    server.post("/batch_write", {"records": [{"url": url, "value": 1}]}).ok()
    results = server.post("/batch_get", {"urls": [url]}).ok()["results"]
    assert results == [{"key": key, "status": "found", "value": 1}]
    assert server.read([key]) == {key: 1}
    server.post("/batch_get", {"keys": [url]}).check_error(400, "invalid_key", "urls")


def test_binary_keys_are_the_same_in_every_spelling(server):
    records = [{"key": "00ff", "value": 1}]
    server.post("/batch_write", {"records": records, "key_encoding": "hex"}).ok()
    results = server.post("/batch_get", {"keys": ["AP8="], "key_encoding": "base64"}).ok()[
        "results"
    ]
    assert results == [{"key": "AP8=", "status": "found", "value": 1}]
    assert server.get("/tables/default/keys/%00%ff").body == b"1"


@pytest.mark.parametrize("key", ["a/b//c/", "../../x", "a+b c%?#é", "é" * 4096], ids=range(4))
def test_a_single_key_is_taken_literally(server, key):
    path = "/tables/t/keys/" + quote(key, safe="/+")
    server.request("PUT", path, b"value").ok()
    assert server.read([key], "t") == {key: "dmFsdWU="}
    assert server.get(path).body == b"value"
    assert server.request("HEAD", path).headers["Content-Length"] == "5"
    server.request("DELETE", path).ok()
    server.get(path).check_error(404, "key_not_found")


def test_a_stored_page_is_never_served_as_html(server):
    server.request("PUT", "/tables/text", {"type": "text"}).ok()
    page = b'"<script>alert(1)</script>"'
    for table, sent, served in [
        ("bytes", "text/html", "application/octet-stream"),
        ("text", "application/json", "text/plain; charset=utf-8"),
        ("json", "Application/JSON; charset=utf-8", "application/json"),
    ]:
        server.request("PUT", f"/tables/{table}/keys/a.html", page, {"Content-Type": sent}).ok()
        assert server.get(f"/tables/{table}").ok()["options"]["type"] == table
        reply = server.get(f"/tables/{table}/keys/a.html", {"Accept": "text/html"})
        assert (reply.body, reply.headers["Content-Type"]) == (page, served)
        assert reply.headers["X-Content-Type-Options"] == "nosniff"


def test_bad_requests_are_refused_with_their_cause(server):
    server.write({"a": 1})
    server.request("PUT", "/tables/text", {"type": "text"}).ok()
    get, write = "POST /batch_get", "POST /batch_write"
    good = {"key": "new", "value": "1"}
    for route, body, status, code, words in [
        (get, "", 400, "invalid_json", "ends early"),
        (get, '{"keys":["a",]}', 400, "invalid_json", "offset 13"),
        (get, b'{"keys":["\xff"]}', 400, "invalid_json", "offset"),
        (get, "[" * 1_000_000, 400, "invalid_json", "limit is 256"),
        (get, {"keys": "a"}, 400, "invalid_argument", "expected an array"),
        (get, {"keys": ["a"], "tabel": "t"}, 400, "invalid_argument", "tabel"),
        (get, {"keys": [""]}, 400, "invalid_key", "1 to 8192"),
        (get, {"keys": ["k" * 8193]}, 400, "invalid_key", "8192"),
        (get, {"keys": ["a"] * 10_001}, 413, "too_large", "10000"),
        (get, {"keys": ["a"], "table": "nope"}, 404, "table_not_found", "nope"),
        (get, {"keys": ["a"], "table": "../x"}, 400, "invalid_argument", "table name"),
        (write, '{"records":[{"key":"a","value":' + "[" * 9999, 400, "invalid_json", "256"),
        (write, {"records": [good, {"key": "b"}]}, 400, "invalid_argument", "record 2"),
        (write, {"records": [good, {"key": "", "value": 1}]}, 400, "invalid_key", "8192"),
        (write, {"records": [good] * 100_001}, 413, "too_large", "100000"),
        (
            write,
            {"table": "text", "records": [good | {"value": 1}]},
            400,
            "invalid_value",
            "string",
        ),
        ("PUT /tables/default/keys/new", "{", 400, "invalid_value", "JSON"),
        ("PUT /tables/text/keys/new", b"\xff", 400, "invalid_value", "UTF-8"),
        ("PUT /tables/default/keys/new?x=1", "1", 400, "invalid_argument", "%3F"),
        ("PUT /tables/default/keys/100%", "1", 400, "invalid_argument", "%25"),
        ("DELETE /tables/nope/keys/a", None, 404, "table_not_found", "nope"),
        ("PUT /tables/text", None, 409, "table_exists", "text"),
        ("PUT /tables/t", {"partitions": 0}, 400, "invalid_argument", "4096"),
        ("POST /query", b"\x01\x00\xff", 400, "invalid_argument", "cut short"),
        ("POST /write", b"junk", 400, "invalid_argument", "binary write"),
        ("PUT /uploads/x/files/one", b"", 400, "invalid_argument", "number"),
        ("GET /nothing", None, 404, "not_found", "/nothing"),
        ("GET /batch_get", None, 405, "method_not_allowed", "POST"),
    ]:
        server.request(*route.split(), body).check_error(status, code, words)
    assert server.read(["a", "new"]) == {"a": 1}
    assert len(server.post("/batch_get", {"keys": ["a"] * 10_000}).ok()["results"]) == 10_000


def test_tables_are_created_listed_and_dropped(server):
    options = {"type": "text", "partitions": 2, "compression": "zstd", "hash_keys": False}
    server.request("PUT", "/tables/t", options).ok()
    server.write({"a": "b"}, "t")
    server.post("/tables/t/compact").ok()
    server.post("/tables/t/prepare").ok()
    (table,) = server.get("/tables").ok()["tables"]
    assert (table["name"], table["options"], table["keys"]) == ("t", options, 1)
    assert table["next_version"] == 2
    server.post("/tables/t/rollback").check_error(409, "conflict")
    server.request("DELETE", "/tables/t").ok()
    server.get("/tables/t").check_error(404, "table_not_found")


def test_an_upload_refuses_junk_and_leaves_nothing(server):
    upload = "/uploads/" + server.post("/uploads", {"table": "t"}).ok()["id"]
    junk = server.request("PUT", upload + "/files/0", bytes(5 * MIB))
    assert junk.status == 400, junk.body
    assert server.post(upload + "/commit", {"files": 1}).status // 100 == 4
    server.request("DELETE", upload).ok()
    assert server.get("/tables").ok() == {"tables": []}


def test_the_client_imports_and_exports_through_the_server(server):
    lines = [{"key": f"{index:04}", "value": f"{index:04}" * 10_000} for index in range(200)]
    server.cli("import", "-", "--partitions", 2, stdin="\n".join(map(json.dumps, lines)))
    exported = map(json.loads, server.cli("export").stdout.splitlines())
    assert sorted((each["key"], each["value"]) for each in exported) == [
        (each["key"], each["value"]) for each in lines
    ]


def test_metrics_count_requests_by_route_and_outcome(server):
    server.write({"a": 1, "b": 2})
    server.read(["a"])
    server.read(["a"])
    server.post("/batch_get", "{")
    route = 'protocol="http",route="POST /batch_get"'
    assert server.metric(f'cobble_requests_total{{{route},code="ok"}}') == 2
    assert server.metric(f'cobble_requests_total{{{route},code="invalid_json"}}') == 1
    assert server.metric(f'cobble_request_duration_seconds_bucket{{{route},le="+Inf"}}') == 3
    assert server.metric(f"cobble_request_duration_seconds_sum{{{route}}}") > 0
    assert server.metric('cobble_table_keys{table="default"}') == 2
    assert server.metric("cobble_reads_total") == 2
    declared = [line for line in server.get("/metrics").body.splitlines() if b"# TYPE" in line]
    assert len({line.split()[2] for line in declared}) == len(declared)
    assert server.get("/readyz").ok() == {"ready": True}

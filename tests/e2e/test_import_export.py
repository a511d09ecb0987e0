"""An export, imported again, reproduces its table."""

import json
import random
from urllib.parse import quote

import pytest

KEYS = [b"plain", b"\xff\x00binary", b"ff00", 'é "\n'.encode(), b"k" * 8192, b"\x00"]
VALUES = {
    "json": [b"null", b' {"a" :\r\n [1.50, "x\\n"]}\n', b"1\t", b'""', b"[" * 256 + b"]" * 256],
    "text": [b"", b"null", ' é\r\n"\\\x00'.encode()],
    "bytes": [b"", bytes(range(256)), random.Random(1).randbytes(100_000)],
}


def path(table, key):
    return f"/tables/{table}/keys/{quote(key, safe='')}"


def copy(server, *options):
    text = server.cli("export", "--table", "original", stdin=b"").stdout
    server.cli("import", "-", "--table", "copy", *options, stdin=text)
    return text


@pytest.mark.parametrize("kind", VALUES)
def test_every_key_and_value_comes_back(server, kind):
    server.cli("table", "create", "original", "--type", kind)
    records = {key: VALUES[kind][n % len(VALUES[kind])] for n, key in enumerate(KEYS)}
    for key, value in records.items():
        assert server.request("PUT", path("original", key), value).status < 300
    text = copy(server)
    assert len([json.loads(line) for line in text.splitlines()]) == len(records)
    assert {key: server.get(path("copy", key)).body for key in records} == records
    again = server.cli("export", "--table", "copy", stdin=b"").stdout
    assert sorted(again.splitlines()) == sorted(text.splitlines())


def test_a_value_whose_escapes_would_pass_the_limit_on_a_line(store):
    store.run(
        "import", store.file("a", b"\x01" * (22 << 20)), "--format", "files", "--type", "text"
    )
    text = store.run("export").stdout
    store.run("import", "-", "--table", "copy", stdin=text)
    assert json.loads(text)["cobble"]["base64"].startswith("AQEB")
    assert store.run("export", "--table", "copy").stdout == text


@pytest.mark.parametrize("options", [[], ["--hash-keys"], ["--key", "key", "--value", "value"]])
def test_hashed_keys_are_not_hashed_twice(server, options):
    url = "https://example.org/a"
    record = json.dumps({"key": url, "value": 1})
    server.cli("import", "-", "--table", "original", "--hash-keys", stdin=record)
    copy(server, *options)
    assert '"value":1' in server.cli("get", url, "--table", "copy", "--hash-keys").stdout
    assert "--hash-keys" in server.cli("get", url, "--table", "copy", status=1).stderr


def test_an_export_is_not_read_as_another_type(store):
    store.put({"a": "AAAA"}, "--table", "original", "--type", "bytes")
    store.put({"b": 1})
    text = store.run("export", "--table", "original").stdout
    assert "has type json, not bytes" in store.refuses("import", "-", stdin=text)
    assert "exported from a bytes" in store.refuses("import", "-", "--type", "json", stdin=text)


def test_an_edited_value_wins_over_its_old_text(store):
    line = {"key": "a", "value": [2], "cobble": {"text": "[\n1]"}}
    assert store.load("edited.jsonl", json.dumps(line)) == {"a": [2]}

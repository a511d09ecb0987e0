"""Each command, through --data and through --url."""

import hashlib
import json
import random
import subprocess

import pytest

from harness import PATIENCE
from stores import Store


def results(store, *arguments):
    return json.loads(store.run("get", *arguments).stdout)["results"]


def test_get_prints_the_reply_of_batch_get(either):
    assert either.put({"a": {"n": 1}, "b": ""}).stdout.startswith("imported 2 records")
    assert json.loads(either.run("get", "b", "nothing", "a").stdout) == {
        "table": "default",
        "version": 1,
        "results": [
            {"key": "b", "status": "found", "value": ""},
            {"key": "nothing", "status": "missing"},
            {"key": "a", "status": "found", "value": {"n": 1}},
        ],
    }


def test_any_text_is_a_key(either):
    keys = ['["a","b"]', "[x]", "status", "table", "-5", "-", "a b", "--table", "++", "--"]
    either.put({key: key for key in keys})
    found = results(either, *keys[:7], "--", *keys[7:])
    assert [each["value"] for each in found] == keys


def test_delete(either):
    either.put({"a": 1, "b": 2, "c": 3})
    either.run("delete", "a", "c", "never-there")
    assert either.contents() == {"b": 2}


def test_key_encodings(either):
    either.put({"hi": 1})
    assert results(either, "6869", "--key-encoding", "hex")[0] == {
        "key": "6869",
        "status": "found",
        "value": 1,
    }
    assert "hex digits" in either.refuses("get", "xyz", "--key-encoding", "hex")
    assert "--key-encoding" in either.refuses("get", "\udcff")
    either.run("delete", "aGk=", "--key-encoding", "base64")
    assert either.contents() == {}


def test_a_forgotten_hash_is_never_a_silent_miss(either):
    url = "https://example.org/a"
    either.put({url: 1}, "--hash-keys")
    assert either.contents() == {hashlib.sha256(url.encode()).hexdigest()[:32]: 1}
    assert results(either, url, "--hash-keys")[0]["value"] == 1
    assert "--hash-keys" in either.refuses("get", url)
    assert "--hash-keys" in either.refuses("delete", url)
    assert "--hash-keys" in either.refuses("import", "-", stdin=json.dumps({"key": url}))
    either.run("delete", url, "--hash-keys")
    assert either.contents() == {}


def test_create_list_and_drop(either):
    either.run("table", "create", "notes", "--type", "text", "--partitions", 3)
    assert "notes" in either.refuses("table", "create", "notes")
    either.put({"a": "text"}, "--table", "notes")
    row = either.run("table", "list").stdout.splitlines()[1].split()
    assert row[:5] == ["notes", "text", "1", "3", "1"]
    either.run("table", "drop", "notes")
    assert either.tables() == {}
    for command in (["get", "a"], ["delete", "a"], ["export"]):
        assert 'no table "notes"' in either.refuses(*command, "--table", "notes")
    for action in ("drop", "rollback", "compact"):
        assert 'no table "notes"' in either.refuses("table", action, "notes")


def test_a_delete_survives_replace_and_rollback(either):
    either.put({"old": 1, "taken-down": 1})
    either.run("table", "prepare", "default", "--compression", "zstd")
    either.run("delete", "taken-down")
    either.put({"new": 2, "taken-down": 2}, "--replace", "--compression", "zstd")
    assert either.contents() == {"new": 2}
    assert "no records" in either.refuses("import", "-", "--replace", stdin="\n")
    assert "version 1" in either.run("table", "rollback", "default").stdout
    assert either.contents() == {"old": 1}


def test_compact_reclaims_overwritten_values(either):
    for generation in range(3):
        values = {str(key): f"{generation}" * 10_000 for key in range(40)}
        either.put(values, "--partitions", 2)
    either.run("table", "compact", "default")
    assert either.tables()["default"]["file_bytes"] < 500_000
    assert either.contents() == values


def test_status_and_verify(either):
    either.put({"a": 1, "b": 2})
    status = json.loads(either.run("status", "--json").stdout)
    assert status["ready"]
    assert [table["keys"] for table in status["tables"]] == [2]
    assert f"reads: {status['io']}" in either.run("status").stdout
    assert "checked 2 records" in either.run("verify").stdout


@pytest.mark.parametrize("served", [False, True])
def test_a_flipped_byte_fails_get_export_and_verify(store, start_server, served):
    value = random.Random(1).randbytes(20_000).hex()
    store.put({"damaged": value, "sound": 1})
    needle = value[1000:1100].encode()
    path = next(p for p in store.data.rglob("*") if p.is_file() and needle in p.read_bytes())
    with path.open("r+b") as file:
        file.seek(path.read_bytes().index(needle))
        file.write(bytes([needle[0] ^ 1]))
    if served:
        store = Store(store.folder, start_server(data=store.data))
    assert "checksum" in store.refuses("get", "damaged")
    assert results(store, "sound")[0]["value"] == 1
    store.run("export", status=1)
    assert "damaged:" in store.run("verify", status=1).stdout


@pytest.mark.parametrize("command", [["get", "a"], ["export"], ["status"], ["table", "list"]])
def test_a_failed_write_of_the_result_is_a_failure(store, command):
    store.put({"a": 1})
    with open("/dev/full", "w") as full:
        process = store.spawn(*command, stdout=full, stderr=subprocess.PIPE)
    assert b"cannot write to standard output" in process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == 1


@pytest.mark.parametrize(
    "command",
    ["get a", "delete a", "export", "status", "verify", "table list", "table drop t"],
)
def test_reading_creates_no_data_directory(store, command):
    assert "no store" in store.refuses(*command.split())
    assert not store.data.exists()


def test_one_process_owns_a_data_directory(server, cobble):
    second = cobble("serve", "--data", server.data, "--listen", "127.0.0.1:0", status=1)
    assert "is in use" in second.stderr
    assert "--url" in cobble("status", "--data", server.data, status=1).stderr
    server.write({"a": 1})
    assert server.read(["a"]) == {"a": 1}


def test_a_stopped_server_is_named(server, cobble):
    server.stop()
    message = cobble("status", "--url", server.url, status=1).stderr
    assert str(server.port) in message
    assert "cobble serve" in message

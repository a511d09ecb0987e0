"""What earlier releases stored opens, whole, in this one.

A release that changes a format adds an archive, and changes none:
    python3 tests/e2e/test_stored_formats.py format-N
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import pytest

import clusters
import harness
import postgres_server
from stores import Store, json_lines

FIXTURES = harness.ROOT / "tests" / "fixtures"
ARCHIVES = sorted(FIXTURES.glob("format-*.tar.xz"))
EARLIER = {"kept": "first", "gone": "first"}
VALUES = {"kept": {"n": 1}, "large": "granite " * 500, "ключ": None}
EVENTS = [
    {"id": "wide", "time": "2027-01-01T00:00:00Z", "event_id": f"{n:03}", "items": {"n": n}}
    for n in reversed(range(300))
]
DOCUMENT = {
    "url": "https://example.org/a",
    "fetched_at": "2027-01-01T00:00:00Z",
    "metadata": {"rank": 1},
    "chunks": {"v1": ["north", "east"]},
    "embeddings": {"e5": {"chunks": "v1", "vectors": [[0, 1], [1, 0]]}},
}


def fill(server):
    """Every type of table, two versions, a delete, a split with a delta, and Pillar."""
    store = Store(None, server)
    store.put(EARLIER, "--partitions", 2, "--compression", "zstd")
    store.put(VALUES | {"gone": 2}, "--replace")
    store.run("delete", "gone")
    store.put({"a": "text"}, "--table", "text", "--type", "text", "--partitions", 1)
    store.put({"a": "AP8="}, "--table", "bytes", "--type", "bytes", "--partitions", 1)

    store.run("table", "create", "clicks", "--type", "events", "--partitions", 4)
    token = server.post("/events/write", {"table": "clicks", "events": EVENTS[1:]}).ok()["token"]
    store.run("events", "mode", "on", "--split-at", 1000, "--table", "clicks")
    read_events(server, after=token)
    store.run("events", "tune", "--table", "clicks")
    server.post("/events/write", {"table": "clicks", "events": EVENTS[:2]}).ok()
    store.run("events", "block", "spam", "--table", "clicks")

    store.run("table", "create", "pages", "--type", "pages", "--hash-keys", "--partitions", 1)
    store.run("pillar", "subset", "set", "hot", "--where", "metadata.rank > 0", "--to", "pages")
    store.run("pillar", "load", "-", stdin=json_lines([DOCUMENT]))
    store.run("lorry", "--once")


def read_events(server, **more):
    page = server.post("/events/read", {"table": "clicks", "id": "wide", "page_size": 999} | more)
    return [(event["event_id"], event["items"]) for event in page.ok()["events"]]


def check_tables(server):
    store = Store(None, server)
    store.run("verify")
    assert store.contents() == VALUES
    assert store.contents("text") == {"a": "text"}
    assert store.bytes_contents("bytes") == {"a": b"\0\xff"}

    assert read_events(server) == [(event["event_id"], event["items"]) for event in EVENTS]
    splits = server.post("/events/splits", {"table": "clicks"}).ok()["splits"]
    assert [split["state"] for split in splits] == ["COMPLETED"]
    store.run("events", "verify", "--table", "clicks")
    assert server.post("/events/read", {"table": "clicks", "id": "spam"}).status == 403

    query = {"table": "pages", "urls": [DOCUMENT["url"]], "vector": [1, 0], "top_k": 1}
    assert server.post("/select", query).ok()["results"][0]["passages"][0]["text"] == "east"
    store.run("table", "rollback", "default")
    assert store.contents() == {"kept": "first"}


def check_pillar(server):
    """It has the document, and its queue goes on from the table's cursors."""
    store = Store(None, server)
    stored = json.loads(store.run("pillar", "get", DOCUMENT["url"]).stdout)
    assert {name: stored[name] for name in ("metadata", "chunks")} == {
        name: DOCUMENT[name] for name in ("metadata", "chunks")
    }
    store.run(
        "pillar", "load", "-", stdin=json_lines([DOCUMENT | {"url": "https://example.org/b"}])
    )
    store.run("lorry", "--once")
    harness.wait_until(lambda: len(store.contents("pages")) == 2, "both are served")
    assert store.tables()["pages"]["version"] == 1


# The previous version must outlast the years since the archive was made.
KEEP = ("--keep-previous", "36500d")


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name)
def stored(request, tmp_path):
    subprocess.run(["tar", "-xf", request.param, "-C", tmp_path], check=True)
    return tmp_path


@pytest.mark.parametrize("with_index", [True, False])
def test_a_data_directory(stored, start_server, with_index):
    if not with_index:
        shutil.rmtree(stored / "data" / "index")
    server = start_server(*KEEP, data=stored / "data")
    check_tables(server)
    check_pillar(server)


def test_a_backup(stored, start_server, cobble):
    cobble("restore", stored / "backup", "--data", stored / "restored")
    check_tables(start_server(*KEEP, data=stored / "restored"))


def test_a_clusters_catalog(stored, postgres):
    catalog = postgres.new_database()
    load = ["psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-f", stored / "cluster.sql", catalog]
    subprocess.run(load, check=True, capture_output=True)
    with contextlib.closing(clusters.Cluster(stored / "cluster", catalog)) as cluster:
        node = cluster.add_node("a", None, *KEEP)
        clusters.settle(node)
        check_tables(node)
        check_pillar(node)


def make_archive(name):
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        server = harness.Server("data", *KEEP).start()
        fill(server)
        server.cli("backup", "backup")
        server.stop()
        Path("cluster").mkdir()
        with contextlib.closing(postgres_server.Postgres().start()) as postgres:
            cluster = clusters.Cluster(Path("cluster"), postgres.url())
            node = cluster.add_node("a", None, *KEEP)
            fill(node)
            node.stop()
            subprocess.run(["pg_dump", "-f", "cluster.sql", cluster.catalog], check=True)
        for log in Path().glob("**/index/LOG*"):
            os.remove(log)
        with tarfile.open(FIXTURES / f"{name}.tar.xz", "x:xz") as archive:
            for path in ("data", "backup", "cluster/objects", "cluster.sql"):
                archive.add(path)


if __name__ == "__main__":
    make_archive(sys.argv[1])

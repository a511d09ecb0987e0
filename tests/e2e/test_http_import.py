"""POST /import, and its confinement to --import-root."""

import json
import os
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest

import harness
from s3_mock import stalled
from stores import as_lines

PRIVATE = as_lines({"private": 1})


@pytest.fixture
def root(store):
    store.file("root/a.jsonl", as_lines({"a": 1}))
    store.file("root2/private.jsonl", PRIVATE)
    return store.folder / "root"


@pytest.fixture
def server(start_server, root, s3):
    s3.objects = {
        "in/b.jsonl": as_lines({"b": 2}).encode(),
        "in2/private.jsonl": PRIVATE.encode(),
        "in/../in2/private.jsonl": PRIVATE.encode(),
    }
    env = s3.env | {"COBBLE_S3_STALL_SECONDS": "3600"}
    return start_server("--import-root", root, "--import-root", "s3://bucket/in", env=env)


def post(server, source, **options):
    return server.post("/import", {"source": str(source)} | options)


def check_forbidden(server, source, **options):
    post(server, source, **options).check_error(403, "forbidden")
    assert server.get("/tables").ok()["tables"] == []


def test_it_is_off_without_a_root(start_server, root):
    post(start_server(), root).check_error(403, "forbidden", "--import-root")


def test_it_needs_the_write_token(start_server, root):
    server = start_server("--import-root", root, "--read-token", "reader", token="writer")
    reply = server.post("/import", {"source": str(root)}, {"Authorization": "Bearer reader"})
    reply.check_error(403, "forbidden")
    post(server, root).ok()


def test_files_and_objects_below_the_roots(server, root):
    reply = server.post("/import", {"table": "t", "source": [str(root), "s3://bucket/in/b.jsonl"]})
    assert {"table": "t", "version": 1, "records": 2}.items() <= reply.ok().items()
    assert server.read(["a", "b"], "t") == {"a": 1, "b": 2}


def test_it_takes_the_options_of_import(server, store):
    rows = store.file("root/rows.txt", "id,text\nx,1\nx,2\n,bad\n")
    options = {"format": "csv", "key": "id", "value": "text", "type": "text", "partitions": 2}
    post(server, rows, **options).check_error(400, "invalid_key", "line 4")
    report = post(server, rows, skip_bad=True, on_duplicate="last", **options).ok()
    assert report["skipped"] == 1 and "line 4" in report["skipped_examples"][0]
    assert server.read(["x"]) == {"x": "2"}
    post(server, rows, roots=["/"]).check_error(400, "invalid_argument", "roots")
    server.post("/import", {}).check_error(400, "invalid_argument", "source")


def test_a_build_replaces_a_table(server, root, cobble):
    server.write({"old": 1})
    cobble("build", root / "a.jsonl", "--out", root / "built")
    assert post(server, root / "built", replace=True).ok()["version"] == 2
    assert server.read(["old", "a"]) == {"a": 1}


@pytest.mark.parametrize(
    "source",
    [
        "{root}2/private.jsonl",
        "{root}2/absent.jsonl",
        "{root}/../root2/private.jsonl",
        "{root}/absent/../../root2",
        "{root}/..",
        "-",
        "s3://bucket",
        "s3://bucket/in2",
        "s3://bucket/in/../in2/private.jsonl",
        "s3://bucket2/in",
    ],
)
def test_a_source_outside_is_forbidden_unread(server, root, s3, source):
    check_forbidden(server, source.format(root=root))
    assert s3.requests == []


def test_a_listed_key_cannot_climb_out(server):
    check_forbidden(server, "s3://bucket/in", format="files")


def test_links_are_followed_only_within_the_roots(server, root):
    (root / "file").symlink_to(root.parent / "root2/private.jsonl")
    (root / "folder").symlink_to(root.parent / "root2")
    for source in (root / "file", root / "folder", root / "folder/private.jsonl", root):
        check_forbidden(server, source)
    check_forbidden(server, root, format="files")
    (root / "inside").symlink_to(root / "a.jsonl")
    post(server, root / "inside").ok()


def test_a_file_of_vectors_is_confined_too(server, store):
    passages = store.file("root/passages.jsonl", '{"key":"a","text":"b"}')
    check_forbidden(server, passages, vectors=str(store.file("root2/rows.npy", "private")))


def test_a_pipe_is_refused(server, root):
    os.mkfifo(root / "pipe")
    check_forbidden(server, root / "pipe")


def test_a_built_file_cannot_be_a_link_to_outside(server, root, cobble):
    cobble("build", root.parent / "root2", "--out", root / "built")
    (file,) = root.glob("built/*/*.batch")
    file.symlink_to(file.rename(root.parent / "root2/private.batch"))
    check_forbidden(server, root / "built")
    check_forbidden(server, file.with_name("cobble-build.json"))


def test_a_manifest_cannot_name_a_file_outside(start_server, store):
    store.file("AWSDynamoDB/data/private.json", json.dumps({"Item": {"key": {"S": "private"}}}))
    store.file("AWSDynamoDB/export/manifest-summary.json", "{}")
    listed = json.dumps({"dataFileS3Key": "AWSDynamoDB/data/private.json"})
    export = store.file("AWSDynamoDB/export/manifest-files.json", listed).parent
    check_forbidden(start_server("--import-root", export), export, key="key")

    assert (
        post(start_server("--import-root", export.parent), export, key="key").ok()["records"] == 1
    )


def test_stalled_imports_are_bounded_starve_nothing_and_end_at_a_stop(server, s3):
    s3.fail("get", stalled, times=99)
    with ThreadPoolExecutor(17) as pool:
        calls = [pool.submit(post, server, "s3://bucket/in/b.jsonl") for _ in range(17)]
        replies = (call.result() for call in as_completed(calls, harness.PATIENCE))
        assert next(replies).json()["error"]["code"] == "overloaded"
        server.write({"a": 1})
        server.cli("import", "-", stdin=as_lines({"c": 3}))
        server.cli("verify")
        server.stop()
        assert {reply.json()["error"]["code"] for reply in replies} == {"cancelled"}
    assert server.restart().read(["a", "b", "c"]) == {"a": 1, "c": 3}

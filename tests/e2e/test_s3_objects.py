"""A stand-alone store with --objects."""

import shutil

import pytest

import harness
from s3_mock import Reply, error, flipped, truncated
from stores import as_lines, large_values

PLACE = "s3://bucket/store"
VALUES = large_values(1)
DOWN = error(503, "ServiceUnavailable")


def batch_keys(s3):
    return {key.removeprefix("store/") for key in s3.objects if key.endswith(".batch")}


def local_objects(data):
    return {path.name for path in (data / "objects").iterdir()}


def load(store, env, *options):
    store.run("import", "-", "--partitions", 1, *options, stdin=as_lines(VALUES), env=env)


def damage(data):
    (path,) = (data / "files").iterdir()
    with path.open("r+b") as file:
        file.seek(100)
        file.write(b"damage")


def test_objects_are_uploaded_never_downloaded_and_collected(store, s3):
    load(store, s3.env, "--objects", PLACE)
    load(store, s3.env)  # The directory remembers.
    store.run("table", "compact", "default", env=s3.env)
    assert len(batch_keys(s3)) == 1
    assert batch_keys(s3) == local_objects(store.data)
    assert not [each for each in s3.seen("get") if each.key.endswith(".batch")]
    assert store.contents() == VALUES
    store.run("table", "drop", "default", env=s3.env)
    assert batch_keys(s3) == local_objects(store.data) == set()


def test_the_place_cannot_change(store, s3, tmp_path):
    load(store, s3.env, "--objects", PLACE)
    store.run("status", "--objects", PLACE + "/", env=s3.env)
    for other in (PLACE + "2", tmp_path / "elsewhere", store.data / "objects"):
        message = store.refuses("status", "--objects", other, env=s3.env)
        assert f"keeps its objects in {PLACE}," in message


def test_a_store_with_data_does_not_take_a_place_that_lacks_it(store, s3):
    load(store, None)
    assert "backup and restore" in store.refuses("status", "--objects", PLACE, env=s3.env)
    assert s3.requests == []


def test_another_endpoint_is_not_taken_for_the_store(store, s3):
    load(store, s3.env, "--objects", PLACE)
    s3.objects.clear()
    assert "is the endpoint another one" in store.refuses("delete", "k0", env=s3.env)
    assert s3.objects == {}


def test_reads_and_restarts_need_no_s3_and_writes_resume(start_server, s3):
    server = start_server("--objects", PLACE, env=s3.env | {"AWS_MAX_ATTEMPTS": "1"})
    server.write({"a": 1})
    s3.fail("any", DOWN, times=10**6)
    write = {"records": [{"key": "a", "value": 2}]}
    server.post("/batch_write", write).check_error(503, "unavailable", "cannot write s3://bucket")
    server.kill()

    shutil.rmtree(server.data / "index")
    s3.faults.clear()
    s3.fail("any", Reply(body=b"never", sent=0, stalls=True), times=10**6)
    server.env |= {"COBBLE_S3_STALL_SECONDS": "3600"}
    assert server.restart().read(["a"]) == {"a": 1}
    asked = len(s3.requests)
    harness.wait_until(lambda: len(s3.requests) > asked, "it tries to collect the failed write")
    server.stop()

    s3.faults.clear()
    server.restart().write({"a": 3})
    assert server.read(["a"]) == {"a": 3}
    harness.wait_until(lambda: batch_keys(s3) == local_objects(server.data), "it has tidied up")


def test_an_upload_that_a_crash_orphaned_is_collected(store, start_server, s3):
    store.run("table", "create", "default", "--objects", PLACE, env=s3.env)
    s3.fail("put", lambda _: Reply(body=b"never", sent=0, stalls=True))
    process = store.spawn("import", store.file("a.jsonl", as_lines({"a": 1})), env=s3.env)
    harness.wait_until(lambda: batch_keys(s3), "the object is stored")
    process.kill()
    process.wait()
    s3.objects["store/another-stores.batch"] = b"kept"
    start_server(data=store.data, env=s3.env)
    harness.wait_until(lambda: batch_keys(s3) == {"another-stores.batch"}, "it is collected")


@pytest.mark.parametrize("fault", [flipped, truncated])
def test_a_damaged_local_file_is_fetched_again(store, start_server, s3, fault):
    load(store, s3.env, "--objects", PLACE)
    damage(store.data)
    s3.fail("get", fault, when=lambda request: request.key.endswith(".batch"))
    server = start_server(data=store.data, env=s3.env)
    read = {"keys": list(VALUES)}
    assert server.post("/batch_get", read).status >= 500
    harness.wait_until(lambda: server.post("/batch_get", read).status == 200, "it is repaired")
    assert server.read(VALUES) == VALUES
    assert s3.faults[0]["left"] == 0
    server.cli("verify")
    (linked,) = (store.data / "objects").iterdir()
    assert linked.stat().st_nlink == 2


def test_a_download_that_stays_damaged_is_never_applied(store, s3):
    load(store, s3.env, "--objects", PLACE)
    for lost in ("files", "objects", "index"):
        shutil.rmtree(store.data / lost)
    s3.fail("get", flipped, times=99, when=lambda request: request.key.endswith(".batch"))
    store.refuses("get", "k0", env=s3.env)
    assert list((store.data / "files").iterdir()) == []
    s3.faults.clear()
    store.run("verify", env=s3.env)
    assert store.contents() == VALUES


def test_verify_finds_a_missing_object(store, s3):
    load(store, s3.env, "--objects", PLACE)
    del s3.objects["store/" + batch_keys(s3).pop()]
    result = store.run("verify", env=s3.env, status=1)
    assert "is missing" in result.stdout + result.stderr


@pytest.mark.parametrize("kind", ["directory", "real server"])
def test_lost_files_come_back(store, tmp_path, request, kind):
    bucket = request.getfixturevalue("bucket") if kind == "real server" else None
    env, place = (bucket.env, bucket.url) if bucket else (None, tmp_path / "second disk")
    load(store, env, "--objects", place)
    damage(store.data)  # It would reach a copy that was only a link.
    for lost in ("files", "objects", "index"):
        shutil.rmtree(store.data / lost)
    store.run("verify", env=env)
    assert store.contents() == VALUES


def test_a_store_moves_by_backup_and_restore(store, cobble, bucket, tmp_path):
    load(store, None)
    store.run("backup", f"{bucket.url}/backups", env=bucket.env)
    moved = ["--data", tmp_path / "moved", "--objects", f"{bucket.url}/store"]
    cobble("restore", f"{bucket.url}/backups", *moved, env=bucket.env)
    cobble("verify", *moved, env=bucket.env)
    assert cobble("export", *moved, env=bucket.env).stdout == store.run("export").stdout

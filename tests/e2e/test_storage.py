"""The store's upkeep, in real processes on real file systems."""

import concurrent.futures
import contextlib
import http.client
import itertools
import os
import random
import resource
import subprocess
import threading
import time

import pytest

import harness
from harness import PATIENCE, wait_until
from stores import Store


def test_kill_9_amid_writes_and_compactions_keeps_every_acknowledged_write(server):
    server.cli("table", "create", "default", "--partitions", 2)
    chance = random.Random(1)
    stamps = itertools.count()
    keys = [str(key) for key in range(30)]
    allowed = {key: {None} for key in keys}

    def churn(mine, seed):
        choices = random.Random(seed)
        with contextlib.suppress(OSError, http.client.HTTPException):
            while True:
                key = choices.choice(mine)
                stamp = None if choices.random() < 0.2 else next(stamps)
                change = {"delete": True} if stamp is None else {"value": [stamp, "v" * 40_000]}
                allowed[key].add(stamp)
                server.post("/batch_write", {"records": [{"key": key} | change]}).ok()
                allowed[key] = {stamp}

    for life in range(5):
        with concurrent.futures.ThreadPoolExecutor() as pool:
            writers = [pool.submit(churn, keys[part::3], 3 * life + part) for part in range(3)]
            try:
                wait_until(lambda: server.metric("cobble_compactions_total") > 2, "it compacts")
                time.sleep(chance.random() / 20)
            finally:
                server.kill()
            for writer in writers:
                writer.result()
        found = server.restart().read(keys)
        for key in keys:
            stamp = found[key][0] if key in found else None
            assert stamp in allowed[key]
            allowed[key] = {stamp}
        server.cli("verify")


def test_reads_never_fail_across_a_replace_and_a_rollback(server, tmp_path):
    store = Store(tmp_path, server)
    keys = [str(key) for key in range(50)]
    store.put(dict.fromkeys(keys, [1, "v" * 2000]))
    done = threading.Event()

    def read_on():
        versions = set()
        while not done.is_set():
            reply = server.post("/batch_get", {"keys": keys}).ok()
            assert {result["value"][0] for result in reply["results"]} == {reply["version"]}
            versions.add(reply["version"])
        return versions

    with concurrent.futures.ThreadPoolExecutor() as pool:
        reader = pool.submit(read_on)
        try:
            for version in (2, 3):
                store.put(dict.fromkeys(keys, [version, "v" * 2000]), "--replace")
            store.run("table", "rollback", "default")
        finally:
            done.set()
        assert len(reader.result()) > 1
    assert store.tables()["default"]["version"] == 2


def test_more_files_than_descriptors(store):
    def run(*arguments):
        def limit():
            resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))

        process = store.spawn(*arguments, preexec_fn=limit, stdout=subprocess.PIPE, text=True)
        output = process.communicate(timeout=PATIENCE)[0]
        assert process.returncode == 0
        return output

    keys = [str(key) for key in range(2000)]
    lines = "".join(f'{{"key":"{key}","value":"{"v" * 2000}"}}\n' for key in keys)
    run("import", store.file("in.jsonl", lines), "--partitions", 500)
    assert store.tables()["default"]["files"] > 400
    assert run("get", *keys).count('"found"') == len(keys)


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=128m", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True, check=False).returncode != 0:
        pytest.skip("mounting a small file system needs root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_disk_with_no_byte_left_stops_only_writes(small_disk, tmp_path):
    server = harness.Server(small_disk / "data")
    server._log = tmp_path / "log"  # Not on the disk that fills up.
    server.start()
    try:
        store = Store(tmp_path, server)
        values = {"small": 1, "large": "v" * 5000, "doomed": 2}
        store.put(values)
        big = "".join(f'{{"key":"{key}","value":"{"v" * 1_000_000}"}}\n' for key in range(150))
        assert "is full" in store.refuses("import", store.file("big.jsonl", big))

        with open(small_disk / "filler", "wb", buffering=0) as filler, pytest.raises(OSError):
            while True:
                filler.write(bytes(1 << 16))
        refused = server.post("/batch_write", {"records": [{"key": "new", "value": 3}]})
        assert refused.json()["error"]["code"] == "disk_full"
        assert server.post("/batch_write", {"records": [{"key": "x", "delete": True}]}).status > 499
        assert server.post("/tables/default/prepare").status > 499
        assert server.read(values) == values
        assert "is full" in server.cli("status", status=None).stdout

        os.remove(small_disk / "filler")
        server.write({"new": 3})
        assert store.contents() == values | {"new": 3}
        store.run("verify")
        server.stop()
    finally:
        if server.process:
            server.kill()

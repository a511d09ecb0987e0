"""Backup and restore through the command line."""

import subprocess
import time

from harness import PATIENCE
from stores import Store


def restored(cobble, source, folder, *options):
    copy = Store(folder)
    cobble("restore", source, "--data", copy.data, *options)
    return copy


def test_backups_are_incremental_and_each_restores(either, cobble, tmp_path):
    saved = tmp_path / "saved"
    values = {f"key {number}": "v" * 100_000 for number in range(200)}
    either.put(values, "--partitions", 2)
    either.put({"other": 1}, "--table", "second")
    assert "wrote backup 1: 2 tables, 3 files" in either.run("backup", saved).stdout
    either.run("delete", "key 0")
    assert "copied 1 file," in either.run("backup", saved).stdout

    assert restored(cobble, saved, tmp_path / "old", "--backup", 1).contents() == values
    newest = restored(cobble, saved, tmp_path / "new")
    del values["key 0"]
    assert newest.contents() == values
    assert newest.contents("second") == {"other": 1}
    newest.run("verify")


def test_a_restore_overwrites_nothing(store, cobble, tmp_path):
    store.put({"a": 1})
    store.run("backup", tmp_path / "saved")
    store.put({"a": 2})
    again = cobble("restore", tmp_path / "saved", "--data", store.data, status=1)
    assert "needs an empty one" in again.stderr
    assert store.contents() == {"a": 2}

    nowhere = cobble("restore", tmp_path / "typo", "--data", tmp_path / "new", status=1)
    assert "no finished backup" in nowhere.stderr
    assert not (tmp_path / "new").exists()
    assert "--data" in cobble("restore", tmp_path / "saved", status=2).stderr


def test_kill_9_during_a_backup_loses_nothing(store, cobble, tmp_path):
    def generation(number):
        return {str(key): [number, "v" * 20_000] for key in range(200)}

    saved = tmp_path / "saved"
    store.put(generation(0))
    started = time.monotonic()
    store.run("backup", saved)
    duration = time.monotonic() - started
    held = 0
    for step in range(1, 6):
        store.put(generation(step))
        process = store.spawn("backup", saved, "--keep", 1, stdout=subprocess.DEVNULL)
        time.sleep(duration * step / 5)
        process.kill()
        allowed = {step} if process.wait(PATIENCE) == 0 else {step, held}
        contents = restored(cobble, saved, tmp_path / str(step)).contents()
        held = contents["0"][0]
        assert held in allowed
        assert contents == generation(held)
        assert store.contents() == generation(step)

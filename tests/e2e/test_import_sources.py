"""Directories, pipes, compression and the files format."""

import gzip
import os
import random
import subprocess
from pathlib import Path

import pytest

from harness import PATIENCE
from stores import Store, json_lines

VALUES = {str(number): random.Random(number).randbytes(300).hex() for number in range(3000)}
TEXT = json_lines({"key": key, "value": value} for key, value in VALUES.items()).encode()


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


COMPRESSORS = pytest.mark.parametrize(
    ("suffix", "compress"), [(".gz", gzip.compress), (".zst", zstd)]
)


@COMPRESSORS
def test_compressed_files_and_pipes_of_several_members(store, suffix, compress):
    data = compress(TEXT[:1000]) + compress(b"") + compress(TEXT[1000:])
    assert store.load("a.jsonl" + suffix, data) == VALUES
    store.run("import", "-", "--table", "piped", stdin=data)
    assert store.contents("piped") == VALUES
    store.run("import", store.file("a.csv" + suffix, compress(b"key\na")), "--table", "rows")
    assert store.contents("rows") == {"a": {"key": "a"}}


@COMPRESSORS
def test_truncation_and_damage_are_never_skipped(store, suffix, compress):
    data = compress(TEXT)
    for size in (0, 5, len(data) // 2, len(data) - 1):
        assert "cut short" in store.refuses_file("a" + suffix, data[:size], "--skip-bad")
    for damaged in (data[:-2] + bytes([data[-2] ^ 1]) + data[-1:], data + b"more text"):
        assert f"a{suffix}: the" in store.refuses_file("a" + suffix, damaged, "--skip-bad")


def test_a_directory_stands_for_its_data_files_in_name_order(store):
    store.file("job/a.jsonl", '{"key":"order","value":1}')
    store.file("job/a/z.jsonl.gz", gzip.compress(b'{"key":"order","value":2}'))
    store.file("job/_day=1/part-00000", '{"key":"partition","value":3}')
    store.file("job/empty.json", "")
    store.file("job/rows.csv", "key\nrow\n")
    clutter = ["_SUCCESS", ".a.jsonl.crc", "_temporary/0/part", "a.md5", "README.md", "a.jsonl~"]
    for name in clutter:
        store.file(f"job/{name}", "not data")
    notes = store.run("import", store.folder / "job", "--on-duplicate", "last").stderr
    assert all(name in notes for name in clutter)
    assert store.contents() == {"order": 2, "partition": 3, "row": {"key": "row"}}


def test_a_source_that_gives_less_than_it_seems_to_is_refused(store):
    good = store.file("good.jsonl", '{"key":"a"}')
    job = store.file("job/_SUCCESS", "").parent
    assert "no data files" in store.refuses("import", good, job)
    assert "No such file" in store.refuses("import", good, store.folder / "typo.jsonl")
    (job / "part-1").symlink_to("gone")
    assert "part-1 is a dangling link" in store.refuses("import", good, job)
    assert "only once" in store.refuses("import", "-", "-")
    assert store.tables() == {}


def test_a_named_pipe(store):
    pipe = store.folder / "pipe"
    os.mkfifo(pipe)
    process = store.spawn("import", pipe)
    pipe.write_bytes(TEXT)
    assert process.wait(PATIENCE) == 0
    assert store.contents() == VALUES


def test_files_are_kept_byte_for_byte(either):
    files = {
        "empty": b"",
        "_SUCCESS": b"\xef\xbb\xbf\r\n",
        ".hidden/é b.gz": gzip.compress(b"still compressed"),
        "manifest-files.json": b"not a manifest",
        "deep/er/large": random.Random(1).randbytes(3 << 20),
    }
    for name, content in files.items():
        either.file(f"site/{name}", content)
    site = either.folder / "site"
    (site / "link").symlink_to("_SUCCESS")
    (site / "dangling").symlink_to("gone")
    (site / "itself").symlink_to("itself")
    (site / "deep/loop").symlink_to("..")
    os.mkfifo(site / "pipe")
    single = either.file("elsewhere/single", b"1")
    notes = either.run("import", f"{site}/", single, "--format", "files").stderr
    assert notes.count("ignored ") == 4
    assert either.bytes_contents() == files | {"link": files["_SUCCESS"], "single": b"1"}


def test_files_that_do_not_suit_the_table(store):
    site = store.file("site/good", "text").parent
    store.file("site/binary", b"\xff")
    os.truncate(store.file("site/huge", ""), 1 << 40)
    command = ["import", site, "--format", "files"]
    assert "huge: the value has 1099511627776 bytes" in store.refuses(*command)
    assert "binary: a value of a text table" in store.refuses(*command, "--type", "text")
    assert "no --key" in store.refuses(*command, "--key", "id")
    store.run(*command, "--type", "text", "--skip-bad")
    assert store.contents() == {"good": "text"}


@pytest.mark.parametrize("name", ["postgresql-doc-15", "python3.11"])
def test_real_documents_come_back_after_a_restart(server, tmp_path, name):
    root = Path("/usr/share/doc") / name
    if not (root / "html/index.html").exists():
        pytest.skip(f"{root} has no manual")
    server.cli("import", root, "--format", "files")
    server.restart()
    expected = {str(p.relative_to(root)): p.read_bytes() for p in root.rglob("*") if p.is_file()}
    assert Store(tmp_path, server).bytes_contents() == expected

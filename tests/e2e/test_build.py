"""cobble build, and importing what it wrote."""

import json
import shutil
import subprocess

import pytest

import harness
from s3_mock import flipped
from stores import as_lines, json_lines, large_values


def shard_values(index):
    return {f"s{index}k{n}": [index, n] for n in range(50)}


ALL = shard_values(0) | shard_values(1) | shard_values(2)


class Builder:
    def __init__(self, out, env=None):
        self.out = out
        self.env = env

    def build(self, values, *options):
        """Returns where the attempt lies."""
        result = harness.run(
            "build", "-", "--out", self.out, *options, stdin=as_lines(values), env=self.env
        )
        return result.stdout.rpartition(" in ")[2].strip()

    def three_shards(self, *options):
        return [self.build(shard_values(n), "--shard", f"{n}/3", *options) for n in range(3)]


@pytest.fixture
def builder(tmp_path):
    return Builder(tmp_path / "out")


def refused(store, builder, *options):
    message = store.refuses("import", builder.out, *options, env=builder.env)
    assert store.tables() == {}
    return message


def test_one_import_commits_all_shards_by_copy(either, builder):
    builder.three_shards("--partitions", 4, "--compression", "zstd")
    assert "imported 150 records" in either.run("import", builder.out).stdout
    assert all(path.stat().st_nlink == 1 for path in builder.out.glob("*/*.batch"))
    shutil.rmtree(builder.out)
    assert either.contents() == ALL
    either.run("verify")


def test_workers_run_at_once_and_leave_no_scratch_files(store, builder):
    command = [harness.BINARY, "build", "--out", builder.out, "--shard"]
    files = [store.file(f"{n}.jsonl", as_lines(shard_values(n))) for n in range(3)]
    workers = [
        subprocess.Popen([*command, f"{n}/3", files[n]], env=harness.environment())
        for n in range(3)
    ]
    assert [worker.wait() for worker in workers] == [0, 0, 0]
    assert list(builder.out.glob("_scratch/*")) == []
    store.run("import", builder.out)
    assert store.contents() == ALL


def test_passages_are_built_into_pages(either, tmp_path, cobble):
    def build(out, key, vector):
        lines = json_lines({"key": key, "text": text, "vector": vector} for text in "ab")
        options = ["--text", "text", "--vector-type", "f16"]
        cobble("build", "-", "--out", tmp_path / out, *options, stdin=lines)
        return tmp_path / out

    assert "imported 1 record " in either.run("import", build("first", "p", [1, 0])).stdout
    either.run("import", build("second", "q", [0, 1]))
    assert "dimensions" in either.refuses("import", build("wider", "r", [0, 1, 0]))
    pages = either.contents()
    assert pages.keys() == {"p", "q"}
    assert pages["q"]["passages"] == [{"text": text, "vector": [0, 1]} for text in "ab"]


def test_replace_and_rollback(either, builder):
    either.put({"old": 1})
    builder.three_shards("--partitions", 4)
    either.run("import", builder.out, "--replace")
    assert either.contents() == ALL
    either.run("table", "rollback", "default")
    assert either.contents() == {"old": 1}


def test_a_version_with_other_partitions_gets_the_records_too(either, builder):
    either.put({"old": 1}, "--partitions", 3)
    either.put({"new": 2}, "--replace", "--partitions", 5, "--compression", "zstd")
    large = large_values(3)
    options = ["--partitions", 5, "--compression", "zstd"]
    builder.build(ALL | {"k0": "overwritten"}, "--shard", "0/2", *options)
    builder.build(large, "--shard", "1/2", *options)
    assert "in two shards" in either.refuses("import", builder.out)
    either.run("import", builder.out, "--on-duplicate", "last")
    assert either.contents() == ALL | large | {"new": 2}
    either.run("table", "rollback", "default")
    assert either.contents() == ALL | large | {"old": 1}
    assert json.loads(either.run("get", "s1k7").stdout)["results"][0]["value"] == [1, 7]


def test_the_newest_complete_attempt_of_a_shard_counts(store, builder):
    builder.build({"s1k0": "stale", "only in the first attempt": 1}, "--shard", "1/3")
    builder.three_shards()
    killed = builder.build({"s2k0": "unfinished"}, "--shard", "2/3")
    (builder.out / killed / "cobble-build.json").unlink()
    said = store.run("import", builder.out).stderr
    assert "an earlier attempt" in said and "an unfinished attempt" in said
    assert store.contents() == ALL


def test_a_missing_shard_is_refused(store, builder):
    attempts = builder.three_shards()
    (builder.out / attempts[1] / "cobble-build.json").unlink()
    assert "missing 1 of its 3 shards: no complete attempt of shard 1" in refused(store, builder)
    assert "missing 2 of its 3" in store.refuses("import", attempts[0])
    assert "no complete shard" in store.refuses("import", attempts[1])


def test_a_failed_worker_leaves_its_shard_missing(store, builder, cobble):
    builder.build({"a": 1}, "--shard", "0/2")
    failed = cobble(
        "build", "-", "--out", builder.out, "--shard", "1/2", stdin='{"key":"b"}\n{', status=1
    )
    assert "line 2" in failed.stderr
    assert "shard 1" in refused(store, builder)


def test_a_shard_may_be_empty(store, builder):
    builder.build({}, "--shard", "0/2", "--type", "text")
    builder.build({"a": 1}, "--shard", "1/2")
    store.run("import", builder.out)
    assert store.contents() == {"a": 1}


def test_an_empty_build_replaces_nothing(store, builder):
    store.put({"a": 1})
    builder.build({})
    assert "refuses to empty" in store.refuses("import", builder.out, "--replace")


def test_mixed_shard_counts_are_refused(store, builder):
    builder.three_shards()
    builder.build({"a": 1}, "--shard", "0/2")
    assert "builds with 2 and 3 shards" in refused(store, builder)


@pytest.mark.parametrize("value", [[0, 7], "another"])
def test_a_key_in_two_shards_is_refused(either, builder, value):
    builder.three_shards()
    builder.build(shard_values(2) | {"s0k7": value}, "--shard", "2/3")
    assert 'key "s0k7" is in two shards, 0 and 2' in refused(either, builder)
    assert list((either.data / "objects").iterdir()) == []


def test_workers_without_a_shard_are_not_taken_for_retries(store, builder):
    builder.build({"a": 1})
    builder.build({"a": 2})
    store.run("import", builder.out)
    assert store.contents() == {"a": 2}
    builder.build({"b": 3})
    assert "its own --shard" in store.refuses("import", builder.out)


def test_two_builds_are_not_taken_for_retries(store, tmp_path):
    for day in ("monday", "tuesday"):
        Builder(tmp_path / "runs" / day).three_shards()
    assert "different builds" in refused(store, Builder(tmp_path / "runs"))


def test_other_data_beside_a_build_is_refused(store, builder):
    builder.three_shards()
    (builder.out / "_SUCCESS").touch()
    (builder.out / "more.jsonl").write_text(as_lines({"more": 1}))
    assert "mix built files with" in refused(store, builder)
    store.run("import", builder.out, "--format", "batches")
    assert store.contents() == ALL


@pytest.mark.parametrize("workers", [2, 3, 5])
def test_split_gives_each_file_to_one_worker(store, builder, cobble, workers):
    for n in range(3):
        store.file(f"in/{n}.jsonl", as_lines(shard_values(n)))
    for n in range(workers):
        cobble(
            "build",
            store.folder / "in",
            "--out",
            builder.out,
            "--shard",
            f"{n}/{workers}",
            "--split",
        )
    assert "imported 150 records" in store.run("import", builder.out).stdout
    assert store.contents() == ALL


def test_split_of_different_sources_is_refused(store, builder, cobble):
    for n in range(2):
        own = store.file(f"{n}.jsonl", as_lines(shard_values(n)))
        cobble("build", own, "--out", builder.out, "--shard", f"{n}/2", "--split")
    assert "the same list of files" in refused(store, builder)
    assert "divides files" in cobble("build", "-", "--out", builder.out, "--split", status=1).stderr


SETTINGS = [["--partitions", 4], ["--type", "text"], ["--compression", "zstd"], ["--hash-keys"]]


@pytest.mark.parametrize("setting", SETTINGS)
def test_other_table_settings_are_refused(store, builder, tmp_path, setting):
    builder.build({"a": "x"}, "--shard", "0/2")
    builder.build({"b": "x"}, "--shard", "1/2", *setting)
    assert "different table settings" in refused(store, builder)

    builder.build({"b": "x"}, "--shard", "1/2")
    assert "built for the table settings" in refused(store, builder, *setting)
    store.run("table", "create", "default", *setting)
    assert "built for the table settings" in store.refuses("import", builder.out)
    assert store.contents() == {}


@pytest.mark.parametrize("harm", ["flip", "truncate", "extend", "exchange", "remove", "manifest"])
def test_a_damaged_build_is_refused(either, builder, harm):
    attempt = builder.out / builder.build(large_values(1), "--partitions", 2)
    victim = attempt / ("cobble-build.json" if harm == "manifest" else "000001.batch")
    whole = victim.read_bytes()
    victim.write_bytes(
        {
            "flip": whole[:1000] + b"!" + whole[1001:],
            "extend": whole + b"!",
            "exchange": (attempt / "000000.batch").read_bytes(),
        }.get(harm, whole[:-10])
    )
    if harm == "remove":
        victim.unlink()
    assert str(victim) in refused(either, builder)


def test_a_damaged_download_is_repeated_and_never_applied(either, s3):
    builder = Builder("s3://bucket/out", s3.env)
    values = large_values(2)
    builder.build(values, "--partitions", 1)
    s3.fail("get", flipped, times=99, when=lambda request: request.key.endswith(".batch"))
    assert "000000.batch" in refused(either, builder)
    s3.faults[0]["left"] = 1
    either.run("import", builder.out, env=s3.env)
    assert either.contents() == values


@pytest.mark.parametrize("shard", ["3/3", "0/0", "1", "-1/2", "a/b"])
def test_a_shard_is_i_of_n(cobble, builder, shard):
    assert (
        "--shard" in cobble("build", "-", "--out", builder.out, f"--shard={shard}", status=2).stderr
    )


def test_out_is_required(cobble):
    assert "--out" in cobble("build", "-", status=2).stderr


def test_a_page_whose_passages_are_in_two_shards_is_refused(store, cobble, tmp_path):
    for shard in range(2):
        lines = store.file(f"{shard}.jsonl", f'{{"doc":"a","body":"passage {shard}"}}\n')
        options = ["--key", "doc", "--text", "body", "--shard", f"{shard}/2"]
        cobble("build", lines, *options, "--out", tmp_path / "out")
    refused = store.refuses("import", tmp_path / "out", "--on-duplicate", "last")
    assert "has passages in two shards" in refused


def test_built_changes_cannot_replace_a_table(store, cobble, tmp_path):
    change = '{"Metadata":{"WriteTimestampMicros":{"N":"1"}},"Keys":{"id":{"S":"a"}},'
    changes = store.file("changes.json", change + '"NewImage":{"id":{"S":"a"}}}\n')
    options = ["--format", "dynamodb", "--key", "id"]
    cobble("build", changes, *options, "--out", tmp_path / "out")
    store.put({"b": 1})
    assert "only changes" in store.refuses("import", tmp_path / "out", "--replace")
    assert "only changes" in store.refuses("import", changes, *options, "--replace")
    store.run("import", tmp_path / "out")
    assert set(store.contents()) == {"a", "b"}

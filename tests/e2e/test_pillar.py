"""Pillar and Lorry through the command line and HTTP."""

import json
import os
import shutil
import subprocess
import sys

import cobble as client
import pytest

import harness
from stores import Store, json_lines

NOW = "2027-01-01T00:00:00Z"


def document(number, **parts):
    usual = {"metadata": {"rank": number}, "chunks": {"v1": [f"text {number}"]}}
    return {"url": f"https://example.org/{number}", "fetched_at": NOW} | usual | parts


def served(store, table="pages"):
    store.run("lorry", "--once")
    return {page["url"]: page for page in store.contents(table).values()}


def status(store):
    return json.loads(store.run("pillar", "status", "--json").stdout)


def subset(store, rule="true", *where):
    store.run("pillar", "subset", "set", "s", "--where", rule, *(where or ("--to", "pages")))


def load(store, documents):
    return store.run("pillar", "load", "-", stdin=json_lines(documents)).stdout


@pytest.fixture(params=["data", "url", "postgres"])
def anywhere(request, tmp_path, start_server):
    store = Store(tmp_path, start_server() if request.param == "url" else None)
    if request.param == "postgres":
        store.where += ["--state", request.getfixturevalue("postgres").new_database()]
    return store


def test_a_change_of_rule_queues_what_joins_and_leaves(anywhere):
    load(anywhere, map(document, range(600)))
    subset(anywhere, "metadata.rank < 300")
    assert len(served(anywhere)) == 300
    subset(anywhere, "metadata.rank >= 298 and metadata.rank < 302")
    assert sorted(page["metadata"]["rank"] for page in served(anywhere).values()) == [
        *range(298, 302)
    ]
    report = status(anywhere)
    assert (report["documents"], report["subsets"][0]["members"]) == (600, 4)
    assert report["queues"][0]["depth"] == 0
    assert "position 15" in anywhere.refuses(
        "pillar", "subset", "set", "s", "--where", "metadata.rank ~ 1", "--to", "pages"
    )


def test_bad_records_are_set_aside_once(anywhere):
    subset(anywhere)
    lines = json_lines([document(1), document(2, fetched_at="1/2/2027"), document(3, colour=1)])
    file = anywhere.file("crawl.jsonl", lines + "{oops}\n" + json_lines([document(4)]))
    assert (
        "loaded 2 documents; queued 2 changes; rejected 3"
        in anywhere.run("pillar", "load", file).stdout
    )
    assert "passed over 5 records" in anywhere.run("pillar", "load", file).stdout
    rejects = anywhere.run("pillar", "rejects").stdout.splitlines()
    assert len(rejects) == 3
    for reject, words in zip(rejects, ["1/2/2027", "colour", "JSON"], strict=True):
        assert "crawl.jsonl" in reject
        assert words in reject
    assert len(served(anywhere)) == 2
    anywhere.file("crawl.jsonl", json_lines(map(document, range(10, 20))))
    assert "loaded 10 documents" in anywhere.run("pillar", "load", file).stdout


def test_a_killed_load_resumes_and_applies_each_record_once(server, tmp_path):
    store = Store(tmp_path, server)
    subset(store)
    records = [document(n) if n % 100 else {"url": str(n)} for n in range(20_000)]
    file = store.file("crawl.jsonl", json_lines(records))
    with store.spawn("pillar", "load", file, stderr=subprocess.DEVNULL) as loading:
        harness.wait_until(lambda: server.get("/pillar/status").ok()["documents"], "it has begun")
        server.kill()
        loading.kill()
    store = Store(tmp_path, server.restart())
    assert "passed over" in store.run("pillar", "load", file).stdout
    assert (status(store)["documents"], status(store)["rejects"]) == (19_800, 200)
    assert len(served(store)) == 19_800


def test_a_server_delivers_by_itself_and_reports_its_queue(server, tmp_path):
    subset(Store(tmp_path, server))
    reply = server.post("/pillar/documents", {"documents": [document(1), {"url": "x"}]}).ok()
    assert (reply["documents"], reply["rejected"]) == (1, 1)
    harness.wait_until(
        lambda: server.read([client.page_key(document(1)["url"])], "pages"), "served"
    )
    assert server.metric("cobble_pillar_members") == 1
    harness.wait_until(lambda: server.metric("cobble_pillar_queue_depth") == 0, "it is trimmed")
    feed = {"name": "f", "where": "true", "feed": str(tmp_path / "feed")}
    server.post("/pillar/subsets/set", feed).check_error(403, "forbidden", "--feed-root")


def test_a_feed_has_its_own_cursor(store):
    feed = store.folder / "feed"
    subset(store, "metadata.rank < 2", "--feed", feed)
    store.run("pillar", "subset", "set", "all", "--where", "true", "--to", "pages")
    load(store, map(document, range(3)))
    assert len(served(store)) == 3
    load(store, [document(0, metadata={"rank": 5})])
    served(store)
    lines = [json.loads(line) for file in sorted(feed.iterdir()) for line in file.open()]
    assert sorted((line["url"][-1], "deleted" in line) for line in lines[:2]) == [
        ("0", False),
        ("1", False),
    ]
    assert lines[2:] == [
        {"key": client.page_key(document(0)["url"]), "url": document(0)["url"], "deleted": True}
    ]


def test_a_backfill_resumes_and_its_shards_cover_all(anywhere):
    subset(anywhere)
    load(anywhere, map(document, range(60)))
    seen, trap = anywhere.folder / "seen", anywhere.file("trap", "")
    model = f"{sys.executable} {harness.ROOT / 'examples' / 'hashed_embedding.py'} m 8"
    command = f"if [ -e {trap} -a -s {seen} ]; then exit 3; fi; tee -a {seen} | {model}"
    backfill = ["pillar", "backfill", "--exec", command, "--batch", 10, "--parallel", 1]
    assert "3" in anywhere.refuses(*backfill, "--shard", "0/2")
    trap.unlink()
    for shard in ("0/2", "1/2"):
        anywhere.run(*backfill, "--shard", shard)
    assert len(seen.read_text().splitlines()) == 60
    assert all(len(page["passages"][0]["vectors"]["m"]) == 8 for page in served(anywhere).values())


@pytest.mark.parametrize("restored", ["pillar.sqlite", "the rest"])
def test_after_a_restore_of_either_database_the_table_is_rebuilt(store, restored):
    subset(store)
    load(store, map(document, range(10)))
    served(store)
    earlier = shutil.copytree(store.data, store.folder / "earlier")
    load(store, map(document, range(10, 50)))
    served(store)
    source, target = (earlier, store.data) if restored == "pillar.sqlite" else (store.data, earlier)
    shutil.copy(source / "pillar.sqlite", target)
    store.where = ["--data", target]
    load(store, map(document, range(100, 200)))
    assert len(served(store)) == (110 if restored == "pillar.sqlite" else 150)
    assert store.tables()["pages"]["version"] == 2


def test_the_example_goes_from_a_crawl_to_select_with_two_models(server, tmp_path):
    texts = {
        "basalt": "dark volcanic rock " * 30,
        "chalk": "soft white limestone " * 30,
        "x": "short",
    }
    crawl = tmp_path / "crawl.jsonl"
    crawl.write_text(json_lines({"url": url, "text": text} for url, text in texts.items()))
    env = {"PATH": f"{harness.BINARY.parent}:{os.environ['PATH']}", "COBBLE_URL": server.url}
    env["PYTHONPATH"] = str(harness.ROOT / "python" / "src")
    command = [
        sys.executable,
        harness.ROOT / "examples" / "crawl_to_select.py",
        crawl,
        "white limestone",
    ]
    output = subprocess.check_output(command, env=harness.environment(env), text=True)
    assert [
        line.split()[-1] for line in output.splitlines() if line.startswith(("small", "large"))
    ] == ["chalk"] * 2
    table = server.get("/tables/crawl").ok()
    assert (table["keys"], table["options"]["embeddings"]) == (2, {"small": 256, "large": 2048})


def test_another_pillar_empties_no_table_unasked(store):
    subset(store)
    load(store, map(document, range(3)))
    served(store)
    (store.data / "pillar.sqlite").unlink()
    subset(store)
    load(store, [document(9)])
    assert "another Pillar" in store.refuses("lorry", "--once")
    assert len(store.contents("pages")) == 3
    store.run("pillar", "rebuild", "pages")
    load(store, [document(10)])
    assert len(served(store)) == 2


def test_a_file_that_is_still_being_written_is_continued(store):
    text = json_lines(map(document, range(4)))
    for end, words in (
        (-99, "loaded 3"),
        (-99, "loaded 0"),
        (None, "loaded 1 document; queued 0 changes; passed over 3"),
    ):
        assert words in store.run("pillar", "load", store.file("crawl.jsonl", text[:end])).stdout
    assert status(store)["rejects"] == 1


def test_a_feed_stays_below_its_root_and_must_be_writable(start_server, tmp_path):
    root = tmp_path / "root"
    root.mkdir()
    (root / "link").symlink_to(tmp_path)
    (root / "file").touch()
    server = start_server("--feed-root", root)
    for place, wanted in {"link/a": 403, "absent/../link/a": 403, "file/a": 503, "a": 200}.items():
        feed = {"name": "f", "where": "true", "feed": f"{root}/{place}"}
        assert server.post("/pillar/subsets/set", feed).status == wanted

"""Events tables through HTTP and the command line, stand-alone and in a cluster."""

import json

import pytest

import clusters
import harness
from stores import Store, json_lines


def event(number, id="a", **items):
    time = f"2027-01-01T00:{number // 60_000:02}:{number % 60_000 / 1000:06.3f}Z".replace(
        ".000", ""
    )
    return {"id": id, "time": time, "event_id": f"e{number}", "items": items}


def write(server, events, **options):
    return server.post("/events/write", {"events": events, **options})


def read_all(server, id="a", **options):
    events = []
    while True:
        page = server.post("/events/read", {"id": id, **options}).ok()
        events += page["events"]
        if "next_page_token" not in page:
            return events
        options["page_token"] = page["next_page_token"]


def printed(store, id, *options):
    return [
        json.loads(line) for line in store.run("events", "read", id, *options).stdout.splitlines()
    ]


def test_writing_reading_and_counting(server):
    events = [event(number, kind=f"k{number % 3}") for number in range(250)]
    assert write(server, events).ok()["time_taken_ms"] >= 0
    write(server, [event(0, kind="a retry with other items")]).ok()
    assert read_all(server) == events[::-1]
    assert (
        read_all(server, start=events[5]["time"], end=events[8]["time"], page_size=2)
        == events[7:4:-1]
    )
    assert read_all(server, filter={"kind": "k1"}, limit=5, page_size=2) == events[247::-3][:5]
    assert len(server.post("/events/read", {"id": "a", "page_bytes": 1}).ok()["events"]) == 1
    totals = server.post("/events/aggregate", {"id": "a", "count": True, "distinct": "kind"}).ok()
    assert (totals["count"], totals["distinct"]) == (250, ["k0", "k1", "k2"])
    assert write(server, [event(1, "b")], **{"async": True}).status == 202
    assert read_all(server.restart(), "b") == [event(1, "b")]
    server.cli("events", "delete", "a")
    assert (read_all(server), len(read_all(server, "b"))) == ([], 1)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"event_id": ""}, "event_id"),
        ({"time": "3/4/2027"}, "3/4/2027"),
        ({"items": []}, "object"),
        ({"id": "x" * 1025}, "1024"),
        ({"colour": 1}, "colour"),
    ],
)
def test_one_bad_event_stores_none(server, change, words):
    reply = write(server, [event(1), event(2) | change])
    assert reply.status in (400, 413)
    assert "event 2" in reply.json()["error"]["message"]
    assert words in reply.json()["error"]["message"]
    assert server.get("/tables").ok()["tables"] == []


def test_identical_rows_both_survive_and_a_second_import_adds_nothing(either):
    rows = "Who;When;What;n\r\na;2027-01-01;x;1\r\na;2027-01-01;x;1\r\na;2027-01-02 10:00;y;1\r\n"
    reordered = "\n".join(",".join(row.split(";")[::-1]) for row in rows.splitlines())
    for name, text in (("first.csv", rows), ("again.csv", "\ufeff" + reordered)):
        either.run(
            "import", either.file(name, text), "--type", "events", "--key", "who", "--time", "when"
        )
    events = printed(either, "a")
    assert [(each["time"], each["items"]) for each in events] == [
        ("2027-01-02T10:00:00Z", {"What": "y", "n": "1"}),
        *[("2027-01-01T00:00:00Z", {"What": "x", "n": "1"})] * 2,
    ]
    exported = either.file("export.jsonl", either.run("export").stdout)
    either.run("import", exported, "--table", "copy")
    rows = json_lines([{"id": "a", "time": "2027-01-01", "What": "x", "n": "1"}] * 2)
    either.run("import", exported, either.file("rows.jsonl", rows), "--table", "copy")
    assert printed(either, "a", "--table", "copy") == events
    assert printed(either, "a", "--end", "2027-01-02", "--limit", 1) == events[1:2]


def test_import_takes_nested_fields_and_formats_and_refuses_doubt(store):
    lines = json_lines([{"id": "q1", "properties": {"net": "ak", "time": 1517966773840}}])
    store.run(
        "import",
        "-",
        "--key",
        "properties.net",
        "--time",
        "properties.time",
        "--event-id",
        "id",
        stdin=lines,
    )
    [quake] = printed(store, "ak")
    assert (quake["time"], quake["event_id"]) == ("2018-02-07T01:26:13.840Z", "q1")
    file = store.file("dates.csv", "id,time\nb,03/04/2027\n")
    message = store.refuses("import", file, "--type", "events")
    assert all(words in message for words in ("dates.csv", "03/04/2027", "--time-format"))
    store.run("import", file, "--time-format", "%d/%m/%Y")
    assert printed(store, "b")[0]["time"] == "2027-04-03T00:00:00Z"
    assert "no versions" in store.refuses("import", file, "--type", "events", "--replace")
    assert "events" in store.refuses(
        "import", store.file("files/d", "x").parent, "--format", "files"
    )
    store.run("backup", store.folder / "backup")
    store.where = ["--data", store.folder / "restored"]
    store.run("restore", store.folder / "backup")
    assert printed(store, "ak") == [quake]


def test_a_plan_can_be_run(store):
    plan = ["events", "plan", "--events-per-second", "1000-2000", "--ids", "100"]
    command = harness.run(*plan).stdout.splitlines()[0].split()
    store.run(*command[1:])
    small = json.loads(harness.run(*plan, "--json").stdout)
    large = json.loads(harness.run(*plan, "--json", "--events-per-second", "1e6").stdout)
    assert large["nodes"] > small["nodes"] >= 3
    assert large["bucket_s"] < small["bucket_s"]


def test_a_cluster_splits_a_wide_id_while_it_is_written_and_a_node_lags(cluster, tmp_path):
    a, b, c = cluster.add_nodes("abc")
    router = cluster.add_router()
    a.cli("table", "create", "default", "--type", "events", "--partitions", 8, "--replicas", 2)
    a.cli("events", "mode", "on", "--split-at", "100KB")
    events = [event(number, text="x" * 100) for number in range(4000)]
    router.cli("import", "-", stdin=json_lines(events[:3000]))
    written = 3000

    def write_and_read():
        nonlocal written
        token = write(b, events[written - 5 : written + 5]).ok()["token"]
        written = min(written + 5, len(events))
        assert read_all(router, after=token, page_size=700) == events[:written][::-1]
        return [split["state"] for split in router.post("/events/splits", {}).ok()["splits"]]

    harness.wait_until(write_and_read, "the split begins")
    with clusters.frozen(c):
        write_and_read()
    harness.wait_until(lambda: write_and_read() == ["COMPLETED"], "it is complete")
    harness.wait_until(
        lambda: write_and_read() and router.metric("cobble_event_split_reads_total"), "used"
    )
    assert "in 1 split" in a.cli("events", "verify").stdout
    clusters.settle(cluster.wipe("a"))
    assert read_all(a) == events[:written][::-1]

    a.cli("events", "block", "a")
    router.post("/events/read", {"id": "a"}).check_error(403, "forbidden", "blocked")
    a.cli("events", "unblock", "a")
    router.cli("events", "delete", "a")
    assert read_all(c) == []
    a.cli("table", "compact", "default")
    harness.wait_until(lambda: Store(tmp_path, a).tables()["default"]["live_bytes"] == 0, "erased")

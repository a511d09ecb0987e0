"""A healthy cluster: placement, reads and writes, versions, and administration."""

import json
import subprocess
import threading

import harness
from clusters import holders, nodes_of, settle, status
from postgres_server import PASSWORD
from stores import as_lines

VALUES = {f"key {number}": {"number": number} for number in range(300)}


def load(server, values=VALUES, *options):
    return server.cli("import", "-", *options, stdin=as_lines(values))


def test_every_process_serves_an_import_as_soon_as_it_returns(cluster):
    nodes = cluster.add_nodes("abc")
    router = cluster.add_router("--zone", "b")
    load(router)
    for server in [*nodes, router]:
        assert server.read([*VALUES, "absent"]) == VALUES
    table = router.get("/tables/default").ok()
    assert (table["keys"], table["options"]["partitions"]) == (300, 64)
    assert len(router.cli("export").stdout.splitlines()) == 300
    assert json.loads(cluster.run("get", "key 7").stdout)["results"][0]["value"] == {"number": 7}
    router.post("/batch_get", {"table": "other", "keys": ["a"]}).check_error(404, "table_not_found")

    settle(router)
    assert all(names == set("abc") for names in holders(router).values())
    shown = router.cli("status").stdout
    assert "role: router in zone b" in shown
    assert shown.count("default 64") == 3
    assert "checked 900 records" in router.cli("verify").stdout
    example = [harness.BINARY.with_name("example-client"), router.url, "default", "key 1", "none"]
    output = subprocess.run(example, capture_output=True, text=True, check=True).stdout
    assert output == 'key 1: {"number": 1}\nnone: missing\n'
    for server in [*nodes, router]:
        assert PASSWORD not in server.log + server.get("/status").body.decode()
        server.stop()


def test_a_token_makes_any_process_show_a_write(cluster):
    servers = [*cluster.add_nodes("abc"), cluster.add_router()]
    for turn in range(24):
        token = servers[turn % 4].write({"a": turn, "b": turn})
        read = {"keys": ["a", "b"], "after": token}
        results = servers[(turn // 4) % 4].post("/batch_get", read).ok()["results"]
        assert [result["value"] for result in results] == [turn, turn]
    never = {"keys": ["a"], "after": "999999", "deadline_ms": 50}
    servers[3].post("/batch_get", never).check_error(503, "timed_out")


def test_partitions_spread_over_zones_and_few_move(cluster):
    for name in ("a1", "b1", "c1"):
        cluster.add_node(name, name[0])
    router = cluster.add_router()
    load(router, VALUES, "--partitions", 16)
    settle(router)

    joined = cluster.add_node("a2", "a")
    harness.wait_until(lambda: joined.get("/readyz").status == 200, "the new node is ready")
    assert joined.metric("cobble_rebuilds_total") == 0
    nodes = settle(router, lambda nodes: len(nodes["a1"]["copies"]) == 8)
    assert [len(nodes[name]["copies"]) for name in ("a2", "b1", "c1")] == [8, 16, 16]
    assert all({name[0] for name in names} == set("abc") for names in holders(router).values())
    assert joined.read(VALUES) == VALUES

    assert "drain or stop it first" in router.cli("node", "remove", "a1", status=1).stderr
    router.cli("node", "drain", "a1")
    settle(router, lambda nodes: nodes["a1"]["state"] == "drained")
    drained = cluster.nodes["a1"]
    harness.wait_until(lambda: not list((drained.data / "files").iterdir()), "its files are gone")
    assert drained.read(VALUES) == VALUES
    router.cli("node", "remove", "a1")
    assert "a1" not in router.cli("node", "list").stdout

    # With nowhere to go, a draining node keeps its copies.
    router.cli("node", "drain", "b1")
    assert len(settle(router)["b1"]["copies"]) == 16
    router.cli("node", "resume", "b1")
    assert nodes_of(router)["b1"]["state"] == "up"


def test_a_table_can_be_pinned_and_select_is_scored_on_its_nodes(cluster):
    cluster.add_nodes("abc")
    router = cluster.add_router()
    create = ["table", "create", "default", "--type", "pages", "--partitions", 8, "--replicas", 1]
    assert 'no node "x"' in router.cli(*create, "--nodes", "x", status=1).stderr
    router.cli(*create, "--nodes", "a,b")
    pages = {
        str(page): {"passages": [{"text": "x" * 10, "vector": [page + 1, turn]} for turn in (0, 9)]}
        for page in range(20)
    }
    load(router, pages)
    assert set().union(*holders(router).values()) == {"a", "b"}

    select = {"keys": list(pages), "vector": [1, 0], "metric": "dot", "top_k": 1, "max_bytes": 30}
    results = router.post("/select", select).ok()["results"]
    assert [result["key"] for result in results if result["passages"]] == ["17", "18", "19"]
    router.post("/select", select | {"vector": [1]}).check_error(400, "invalid_argument", "dimen")

    router.cli("table", "place", "default", "--nodes", "c")
    settle(router, lambda nodes: len(nodes["c"]["copies"]) == 8 and not nodes["a"]["copies"])
    assert router.post("/select", select).ok()["results"] == results


def test_a_replace_and_a_rollback_never_mix_versions_or_fail_a_read(cluster):
    cluster.add_nodes("abc")
    router = cluster.add_router()
    keys = list(VALUES)[:50]
    load(router, dict.fromkeys(keys, 1), "--partitions", 6)
    router.cli("table", "place", "default", "--replicas", 2)
    replies = []
    stop = threading.Event()

    def read():
        while not stop.is_set():
            replies.append(router.post("/batch_get", {"keys": keys}))

    reader = threading.Thread(target=read)
    reader.start()
    try:
        load(router, dict.fromkeys(keys, 2), "--replace", "--partitions", 5)
        assert set(router.read(keys).values()) == {2}
        token = router.write({"meanwhile": 0})
        router.cli("table", "rollback", "default")
        assert set(router.read(keys).values()) == {1}
        after = router.post("/batch_get", {"keys": ["meanwhile"], "after": token}).ok()
        assert after["results"][0]["status"] == "found"
    finally:
        stop.set()
        reader.join()
    for reply in map(harness.Reply.ok, replies):
        assert {result["value"] for result in reply["results"]} == {reply["version"]}


def test_compaction_runs_once_and_its_garbage_goes_after_the_grace(cluster):
    nodes = cluster.add_nodes("abc", "--grace", "300ms")
    nodes[0].cli("table", "create", "default", "--partitions", 1)
    for turn in range(20):
        nodes[turn % 3].write({"a": turn, "b": "x" * 2000})
    nodes[0].cli("table", "compact", "default")
    files = nodes[0].get("/tables/default").ok()["files"]
    assert files <= 2

    def objects():
        return list(cluster.objects.glob("*.batch"))

    harness.wait_until(lambda: len(objects()) == files, "the garbage is deleted")
    assert cluster.wipe("b").read(["a"]) == {"a": 19}
    nodes[0].cli("table", "drop", "default")
    harness.wait_until(lambda: not objects(), "the table's objects are deleted")


def test_a_store_moves_into_a_cluster_on_s3_and_out_again(new_cluster, store, bucket, tmp_path):
    store.put(VALUES)
    store.run("backup", f"{bucket.url}/backup", env=bucket.env)
    cluster = new_cluster(f"{bucket.url}/objects", bucket.env)
    cluster.run("restore", f"{bucket.url}/backup")
    node = cluster.add_node("a")
    harness.wait_until(lambda: node.get("/readyz").status == 200, "the node is ready")
    assert node.read(VALUES) == VALUES
    assert "fewer than 3 serving copies" in " ".join(status(node)["problems"])

    node.write({"later": 1})
    node.cli("backup", tmp_path / "out")
    harness.run("restore", tmp_path / "out", "--data", tmp_path / "again")
    assert len(harness.run("export", "--data", tmp_path / "again").stdout.splitlines()) == 301


def test_what_does_not_belong_together_is_refused(cluster, new_cluster, store, tmp_path):
    def refused(*options):
        message = harness.run("serve", "--listen", "127.0.0.1:0", *options, status=1).stderr
        assert "secret" not in message
        return message

    node = cluster.add_node("a")
    assert "is up at" in refused(*cluster.store, "--data", tmp_path / "twin", "--node-id", "a")
    node.stop()
    assert "belongs to node" in refused(*cluster.store, "--data", node.data, "--node-id", "b")
    assert "belongs to a cluster" in refused("--data", node.data)
    assert "is not the one" in refused(*new_cluster().store, "--data", node.data)
    store.put({"a": 1})
    assert "stand-alone store" in refused(*cluster.store, "--data", store.data)
    assert "stand-alone" in store.refuses("node", "drain", "a")
    elsewhere = ["--catalog", cluster.catalog, "--objects", tmp_path / "elsewhere"]
    assert (
        "are not there"
        in harness.run("import", "-", *elsewhere, stdin=as_lines({"a": 1}), status=1).stderr
    )
    new = ["--data", tmp_path / "new", "--objects", tmp_path / "objects", "--catalog"]
    for address in (
        "u:secret%@127.0.0.1:1/d",
        "u:se@secret@127.0.0.1:1/d",
        "u:secret/x@127.0.0.1/d",
    ):
        assert "PASSWORD" in refused(*new, f"postgres://{address}").upper()
    wrong = cluster.catalog.replace(PASSWORD, "secret")
    assert "password authentication failed" in refused(*new, wrong)


def test_scripts_cluster_prints_a_request_that_works():
    command = [harness.ROOT / "scripts" / "cluster", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=harness.environment()) as script:
        try:
            line = script.stdout.readline()
            reply = subprocess.run(line, shell=True, capture_output=True, check=True).stdout
            assert [each["status"] for each in json.loads(reply)["results"]] == ["found"] * 2
        finally:
            script.terminate()
    assert script.returncode == 0

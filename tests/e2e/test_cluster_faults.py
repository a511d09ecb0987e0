"""A cluster whose nodes, catalog and object store fail. No test here judges a speed."""

import os
import random
import select
import signal
import threading
import time

import harness
import postgres_server
import s3_mock
from clusters import frozen, holders, nodes_of, settle, status
from stores import as_lines

VALUES = {f"key {number}": number for number in range(60)}


def loaded(cluster, *options, router=("--zone", "a"), **settings):
    """Three nodes with a table, and a router."""
    cluster.add_nodes("abc", *options, **settings)
    router = cluster.add_router(*router)
    router.cli("import", "-", "--partitions", 6, stdin=as_lines(VALUES))
    settle(router)
    return router


def own_copy(node, keys):
    """What a node that holds every partition has itself."""
    before = node.metric("cobble_cross_zone_bytes_total")
    values = node.read(keys)
    return values if node.metric("cobble_cross_zone_bytes_total") == before else None


def test_a_frozen_or_killed_node_fails_no_read_and_moves_nothing(cluster):
    router = loaded(cluster, "--max-lag", "500ms")
    spare = cluster.add_node("d", "c")
    settle(router, lambda nodes: len(nodes["d"]["copies"]) == 3)
    before = holders(router)
    with frozen(cluster.nodes["a"]):
        for _ in range(50):
            assert router.read(VALUES) == VALUES
        token = router.write({"key 0": "new"})
        read = router.post("/batch_get", {"keys": ["key 0"], "after": token}).ok()
        assert read["results"][0]["value"] == "new"

        def is_shunned():
            node = nodes_of(spare)["a"]
            return node["state"] == "down" and "lagging" in {c["state"] for c in node["copies"]}

        harness.wait_until(is_shunned, "the frozen node is down and lags")
    settle(router, lambda nodes: nodes["a"]["state"] == "up")
    cluster.nodes["a"].kill()
    cluster.nodes["b"].kill()
    assert router.read(VALUES) == VALUES | {"key 0": "new"}
    assert holders(router) == before

    spare.kill()
    results = router.post("/batch_get", {"keys": list(VALUES), "partial": True}).ok()["results"]
    assert {result["status"] for result in results} == {"found", "unavailable"}
    router.post("/batch_get", {"keys": list(VALUES)}).check_error(503, "unavailable", "node a:")


def test_a_lost_node_is_replaced_and_a_failed_move_loses_nothing(new_cluster, s3):
    cluster = new_cluster("s3://bucket/objects", s3.env)
    router = loaded(cluster, "--replace-after", "4s")
    before = holders(router)
    # The target cannot download, and then dies.
    cluster.env = s3.env | {"AWS_SECRET_ACCESS_KEY": "wrong"}
    target = cluster.add_node("d", "a", "--replace-after", "4s")
    cluster.env = s3.env
    router.cli("node", "drain", "a")
    harness.wait_until(lambda: len(nodes_of(router)["d"]["copies"]) == 6, "the move has begun")
    assert target.get("/readyz").status == 503
    assert {copy["state"] for copy in nodes_of(router)["a"]["copies"]} == {"serving"}
    assert target.read(VALUES) == VALUES
    target.kill()
    harness.wait_until(lambda: holders(router) == before, "the move is given up")

    cluster.add_node("e", "a", "--replace-after", "4s")
    settle(router, lambda nodes: nodes["a"]["state"] == "drained")
    assert own_copy(cluster.nodes["e"], VALUES) == VALUES


def test_a_node_behind_the_trimmed_log_rebuilds(cluster):
    router = loaded(cluster, "--grace", "200ms")
    cluster.nodes["c"].stop()
    router.write(dict.fromkeys(VALUES, "new"))
    harness.wait_until(lambda: nodes_of(router)["c"]["state"] == "down", "the node is down")
    router.cli("table", "compact", "default")
    harness.wait_until(lambda: len(list(cluster.objects.glob("*.batch"))) == 6, "logs are trimmed")
    node = cluster.nodes["c"].start()
    harness.wait_until(lambda: own_copy(node, VALUES) == dict.fromkeys(VALUES, "new"), "it rebuilt")
    assert node.metric("cobble_rebuilds_total") == 6


def test_reads_outlast_postgresql_even_on_restarted_processes(cluster, postgres):
    router = loaded(cluster)
    with postgres.stopped(signal.SIGQUIT):
        record = {"records": [{"key": "a", "value": 1}]}
        router.post("/batch_write", record).check_error(503, "unavailable", "PostgreSQL")
        for node in cluster.nodes.values():
            node.kill()
            assert node.start().get("/readyz").status == 200
        newcomer = cluster.add_router("--seed", cluster.nodes["b"].url)
        for server in [router, newcomer, *cluster.nodes.values()]:
            assert server.read(VALUES) == VALUES
        assert "catalog cannot be reached" in " ".join(status(router)["problems"])
    token = newcomer.write({"a": 1})
    assert (
        router.post("/batch_get", {"keys": ["a"], "after": token}).ok()["results"][0]["value"] == 1
    )
    settle(router)
    harness.wait_until(lambda: not status(cluster.nodes["a"])["problems"], "all is well")


def test_reads_outlast_s3_even_on_a_restarted_node(new_cluster, s3):
    cluster = new_cluster("s3://bucket/objects", s3.env | {"AWS_MAX_ATTEMPTS": "1"})
    router = loaded(cluster)
    cluster.nodes["a"].stop()
    router.write({"late": 1})
    s3.fail("any", s3_mock.error(503, "ServiceUnavailable"), times=10**6)
    node = cluster.nodes["a"].start()
    record = {"records": [{"key": "a", "value": 1}]}
    router.post("/batch_write", record).check_error(503, "unavailable", "s3://bucket")
    assert own_copy(node, VALUES) == VALUES
    s3.faults.clear()
    router.write({"a": 1})
    harness.wait_until(lambda: own_copy(node, ["a", "late"]) == {"a": 1, "late": 1}, "it resumes")


def test_a_catalog_that_is_restored_to_an_earlier_state_is_noticed(cluster):
    router = loaded(cluster)
    restore = postgres_server.save(cluster.catalog)
    router.write(dict.fromkeys(VALUES, "lost"))
    settle(router)
    restore()
    # The logs regain their lengths, so only the entries' ids can tell.
    cluster.run("import", "-", stdin=as_lines({f"other {number}": 0 for number in range(60)}))
    for node in cluster.nodes.values():
        harness.wait_until(lambda node=node: own_copy(node, VALUES) == VALUES, "it is back")
        assert node.metric("cobble_rebuilds_total") == 6


def test_hedges_win_against_stalls_and_stay_within_their_budget(cluster):
    router = loaded(cluster, proxied=True)
    proxies = [node.proxy for node in cluster.nodes.values()]
    for _ in range(300):
        router.read(["key 1"])
    assert router.metric("cobble_cross_zone_bytes_total") <= 0.05 * 300
    turns = iter(range(10**6))
    proxies[0].delay = lambda: 0.1 if next(turns) % 50 == 0 else 0
    for _ in range(500):
        assert router.read(["key 1"]) == {"key 1": 1}
    assert router.metric("cobble_hedges_won_total") >= 5

    for proxy in proxies:
        proxy.delay = lambda: 0.02
        proxy.reads = 0
    for _ in range(100):
        router.read(["key 1"])
    assert sum(proxy.reads for proxy in proxies) <= 100 + 5 + 3 + 5  # Saved up, and probes.
    late = {"keys": ["key 1"], "deadline_ms": 2}
    router.post("/batch_get", late).check_error(503, "timed_out")
    partial = router.post("/batch_get", late | {"partial": True}).ok()
    assert partial["results"][0]["status"] == "unavailable"


def test_a_router_sheds_what_it_cannot_hold(cluster):
    node = cluster.add_node("a")
    router = cluster.add_router()
    router.write({"a": 1})
    request = harness.raw_request("POST", "/batch_get", {"keys": ["a"]})
    with frozen(node):
        wires = [harness.Wire(router).send(request) for _ in range(300)]
        harness.wait_until(lambda: select.select([w.socket for w in wires], [], [], 0)[0], "shed")
        refused = router.post("/batch_get", {"keys": ["a"]})
    refused.check_error(503, "overloaded")
    assert refused.headers["Retry-After"]
    assert sum(wire.reply().status == 200 for wire in wires) >= 256
    for wire in wires:
        wire.__exit__()


def test_nothing_is_lost_or_invented_under_random_faults(cluster):
    """Values are [key, turn]. Reads may lag, but show nothing that was never written."""
    seed = int(os.environ.get("SEED", 1))
    dice = random.Random(seed)
    options = ["--grace", "2s", "--max-lag", "1s", "--replace-after", "5s"]
    cluster.add_nodes("abcd", *options)
    router = cluster.add_router()
    keys = list(VALUES)
    router.cli("import", "-", "--partitions", 8, stdin=as_lines({key: [key, 0] for key in keys}))
    acknowledged = dict.fromkeys(keys, 0)
    submitted = [0]
    faults = []
    stop = threading.Event()

    def repeat(action):
        try:
            while not stop.wait(0.01):
                action()
        except BaseException as fault:
            faults.append(fault)

    def write(dice=random.Random(seed)):  # noqa: B008
        submitted[0] += 1
        chosen = {key: [key, submitted[0]] for key in dice.sample(keys, 3)}
        token = router.write(chosen)
        acknowledged.update(dict.fromkeys(chosen, submitted[0]))
        if submitted[0] % 5 == 0:
            read = router.post("/batch_get", {"keys": list(chosen), "after": token}).ok()
            assert [result["value"] for result in read["results"]] == list(chosen.values())

    def read():
        values = router.read(keys)
        assert list(values) == keys
        assert all(value[0] == key and value[1] <= submitted[0] for key, value in values.items())

    threads = [threading.Thread(target=repeat, args=(action,)) for action in (write, read)]
    for thread in threads:
        thread.start()
    try:
        for fault in dice.sample(["kill", "freeze", "wipe", "add", "drain"] * 2, 10):
            name = dice.choice(sorted(cluster.nodes))
            if fault == "kill":
                cluster.nodes[name].kill()
                time.sleep(dice.uniform(0, 1))
                cluster.nodes[name].start()
            elif fault == "freeze":
                with frozen(cluster.nodes[name]):
                    time.sleep(dice.uniform(0, 2))
            elif fault == "wipe":
                cluster.wipe(name)
            elif fault == "add":
                cluster.add_node(f"n{len(cluster.nodes)}", dice.choice("abc"), *options)
            else:
                router.cli("node", "drain", name)
            time.sleep(dice.uniform(0, 1))
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    assert not faults, seed
    assert submitted[0] > 20
    expected = {key: [key, turn] for key, turn in acknowledged.items()}
    settle(router, lambda nodes: all(node["state"] in ("up", "drained") for node in nodes.values()))
    for node in cluster.nodes.values():
        assert node.read(keys) == expected
    router.cli("verify")

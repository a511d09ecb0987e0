"""On PostgreSQL, the served table ends equal to a model of the rules, whatever is killed."""

import contextlib
import json
import random
import signal
import subprocess
import threading
import time

import harness
from stores import Store, json_lines

RULE = "metadata.rank >= 3 and metadata.lang = 'en'"


def updates(dice, count):
    """Their times differ, so that the order in which they are applied makes no difference."""
    for second in dice.sample(range(10**6), count):
        update = {"url": f"u{dice.randrange(150)}", "fetched_at": 1_700_000_000 + second}
        if dice.random() < 0.1:
            yield update | {"deleted": True}
        elif dice.random() < 0.5:
            yield update | {
                "metadata": {"rank": dice.randrange(10), "lang": dice.choice(["en", "en", "fr"])}
            }
        else:
            yield update | {"chunks": {"v1": [f"crawl {second}"] * 20}}


def model_of(all_updates):
    documents = {}
    for update in sorted(all_updates, key=lambda each: each["fetched_at"]):
        old = documents.get(update["url"], {})
        documents[update["url"]] = {} if "deleted" in update else old | update
    return {
        url: {"url": url, "metadata": metadata, "passages": [{"text": text} for text in texts]}
        for url, document in documents.items()
        for metadata, texts in [
            (document.get("metadata"), document.get("chunks", {}).get("v1", []))
        ]
        if metadata and metadata["rank"] >= 3 and metadata["lang"] == "en"
    }


def keep_running(store, arguments, processes, stop):
    """Starts it again until it has succeeded, or `stop` is set."""
    while not stop.is_set():
        with store.spawn(
            *arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as process:
            processes.append(process)
        processes.remove(process)
        if process.returncode == 0:
            return


def test_writers_and_lorries_are_killed_stalled_and_cut_off(cluster, postgres, tmp_path):
    dice = random.Random(7)
    [node] = cluster.add_nodes("a")
    cluster.run("table", "create", "pages", "--type", "pages", "--hash-keys", "--partitions", 4)
    cluster.run("pillar", "subset", "set", "s", "--where", RULE, "--to", "pages")
    store = Store(tmp_path)
    store.where = cluster.store
    everything = list(updates(dice, 6000))
    for number in range(60):
        store.file(f"writer{number % 2}/{number:02}.jsonl", json_lines(everything[number::60]))

    processes, stop = [], threading.Event()
    commands = [("pillar", "load", tmp_path / f"writer{n}") for n in (0, 1)]
    commands += [("lorry", "--batch-age", "1ms")] * 2
    threads = [
        threading.Thread(target=keep_running, args=(store, c, processes, stop)) for c in commands
    ]
    try:
        for thread in threads:
            thread.start()
        for turn in range(24):
            time.sleep(dice.uniform(0.02, 0.2))
            victims = dice.sample(list(processes), 1) if processes else []
            if turn == 8:
                with postgres.stopped(signal.SIGQUIT):
                    time.sleep(0.1)
            elif turn == 14:
                cluster.run("pillar", "rebuild", "pages", status=None)
            for victim in victims:
                if turn % 3 == 0:  # Its transaction may stall past later ones.
                    victim.send_signal(signal.SIGSTOP)
                    time.sleep(0.2)
                victim.send_signal(signal.SIGCONT if turn % 3 == 0 else signal.SIGKILL)
        for writer in threads[:2]:
            writer.join(harness.PATIENCE)
            assert not writer.is_alive()
    finally:
        stop.set()
        while any(thread.is_alive() for thread in threads):
            for process in list(processes):
                with contextlib.suppress(ProcessLookupError):
                    process.kill()
            time.sleep(0.01)
    cluster.run("lorry", "--once")
    served = {page["url"]: page for page in Store(tmp_path, node).contents("pages").values()}
    assert len(served) > 20
    assert served == model_of(everything)
    status = json.loads(cluster.run("pillar", "status", "--json").stdout)
    assert (status["subsets"][0]["members"], status["queues"][0]["depth"]) == (len(served), 0)


def test_a_rebuild_loses_no_update_that_comes_meanwhile(server, tmp_path):
    store = Store(tmp_path, server)
    store.run("pillar", "subset", "set", "s", "--where", RULE, "--to", "pages")
    everything = list(updates(random.Random(3), 3000))

    def write():
        for start in range(0, len(everything), 20):
            server.post("/pillar/documents", {"documents": everything[start : start + 20]}).ok()
            time.sleep(0.01)

    writer = threading.Thread(target=write)
    writer.start()
    while writer.is_alive():
        store.run("pillar", "rebuild", "pages")
    store.run("lorry", "--once")
    assert store.tables()["pages"]["version"] > 2
    assert {page["url"]: page for page in store.contents("pages").values()} == model_of(everything)

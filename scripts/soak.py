"""Keeps a server under every kind of work, and prints what it holds each minute.

Usage: PYTHONPATH=python/src python3 scripts/soak.py MINUTES [BINARY]
The live data stays the same size. It fails on a wrong value, or if the last third of the run holds
much more than the middle third did.
"""

import base64
import json
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import cobble

KEYS = 2000


def value_of(key: str, dice: random.Random) -> bytes:
    return key.encode().ljust(8) + dice.randbytes(dice.choice([100, 4000, 50_000]))


class Soak:
    def __init__(self, binary: str, url: str) -> None:
        self.command = [binary, "--url", url]
        self.client = cobble.connect(url, token="")
        self.dice = random.Random(1)
        self.replace()
        self.run("table", "create", "events", "--type=events", "--retention=60s", "--slice=20s")
        self.run("events", "mode", "on", "--split-at=100KB", "--table=events")
        self.run("pillar", "subset", "set", "fresh", "--where=age < 30s", "--to=pages")

    def run(self, *arguments: str, lines: list[dict[str, object]] | None = None) -> None:
        text = "\n".join(map(json.dumps, lines or [])).encode()
        subprocess.run(
            [*self.command, *arguments], input=text, check=True, stdout=subprocess.DEVNULL
        )

    def keys(self, count: int) -> list[str]:
        return [str(number) for number in self.dice.sample(range(KEYS), count)]

    def read(self) -> None:
        keys = self.keys(12)
        for key, value in zip(keys, self.client.table().batch_get(keys), strict=True):
            if not value or value[:8].rstrip() != key.encode():
                raise ValueError(f"key {key} has a wrong value")

    def write(self) -> None:
        self.client.table().write({key: value_of(key, self.dice) for key in self.keys(10)})

    def replace(self) -> None:
        values = {key: base64.b64encode(value_of(key, self.dice)) for key in self.keys(KEYS)}
        lines: list[dict[str, object]] = [
            {"key": k, "value": v.decode()} for k, v in values.items()
        ]
        self.run("import", "-", "--type=bytes", "--replace", lines=lines)

    def log_events(self) -> None:
        events = self.client.table("events").events
        now = time.time()
        events.write(cobble.Event("wide", now, key, {"text": "x" * 200}) for key in self.keys(100))
        events.page("wide", page_size=1000)

    def crawl(self) -> None:
        chunks = {"v1": [self.dice.randbytes(2000).hex()]}
        parts: dict[str, object] = {"fetched_at": time.time(), "chunks": chunks}
        self.run("pillar", "load", "-", lines=[{"url": key} | parts for key in self.keys(100)])


def holdings(process: int, data: Path) -> tuple[int, int, int]:
    """Resident MiB, descriptors, and MiB of disk."""
    status = Path(f"/proc/{process}/status").read_text()
    sizes = {}
    for file in data.rglob("*"):
        with suppress(FileNotFoundError):
            sizes[file.stat().st_ino] = file.stat().st_size
    memory = int(re.findall(r"VmRSS:\s+(\d+)", status)[0]) >> 10
    return memory, len(list(Path(f"/proc/{process}/fd").iterdir())), sum(sizes.values()) >> 20


def watch(soak: Soak, minutes: int, measure: Callable[[], tuple[int, int, int]]) -> None:
    end = time.monotonic() + 60 * minutes

    def repeat(work: Callable[[], None], pause: float) -> None:
        while time.monotonic() < end:
            work()
            time.sleep(pause)

    works = {
        soak.read: 0.005,
        soak.write: 0.1,
        soak.replace: 45,
        soak.log_events: 0.3,
        soak.crawl: 1,
    }
    peaks = []
    with ThreadPoolExecutor(len(works)) as pool:
        running = [pool.submit(repeat, *work) for work in works.items()]
        for minute in range(minutes):
            samples = [measure() for _ in map(time.sleep, [5] * 12)]
            peaks.append([max(column) for column in zip(*samples, strict=True)])
            print(
                "minute {}: {} MiB resident, {} descriptors, {} MiB of disk".format(
                    minute + 1, *peaks[-1]
                ),
                flush=True,
            )
        for work in running:
            work.result()
    third = minutes // 3
    for column in zip(*peaks, strict=True):
        if third and max(column[-third:]) > 1.2 * max(column[third:-third]):
            sys.exit("it grows")


def main(minutes: str, binary: str = "build/cobble") -> None:
    with tempfile.TemporaryDirectory() as data:
        serve = [binary, "serve", "--data", data, "--listen=127.0.0.1:0", "--cache=32MiB"]
        with subprocess.Popen(serve, stderr=subprocess.PIPE, text=True) as server:
            try:
                url = next(line for line in server.stderr or () if "listening on" in line).split()[
                    -1
                ]
                watch(Soak(binary, url), int(minutes), lambda: holdings(server.pid, Path(data)))
            finally:
                server.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])

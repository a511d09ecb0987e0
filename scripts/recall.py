"""Measures recall@3 of each vector type on your own embeddings.

Usage: python3 scripts/recall.py [--cobble PATH] [--queries N] ARGUMENTS OF cobble import...

It imports the pages once for each type. Passages' own vectors then serve as queries against the
pages, each leaving itself out, and the results are compared with plain double precision.
"""

import argparse
import http.client
import json
import math
import random
import re
import struct
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

TOP = 3
TYPES = ["f32", "f16", "int8"]
MOST_PAGES_A_QUERY = 20

Vector = list[float]
Ranking = list[tuple[int, float]]


@dataclass
class Tally:
    rankings: int = 0
    found: int = 0
    in_order: int = 0
    worst_error: float = 0

    def add(self, got: Ranking, reference: Ranking) -> None:
        indexes, best = [index for index, _ in got], [index for index, _ in reference[:TOP]]
        self.rankings += 1
        self.found += len(set(indexes) & set(best))
        self.in_order += indexes == best
        scores = dict(reference)
        self.worst_error = max(self.worst_error, *(abs(s - scores[index]) for index, s in got))


def dot(left: Vector, right: Vector) -> float:
    total = 0.0
    for one, other in zip(left, right, strict=True):
        total += one * other
    return total


def cosine(left: Vector, right: Vector) -> float:
    norms = math.sqrt(dot(left, left)) * math.sqrt(dot(right, right))
    return dot(left, right) / norms if norms else 0.0


def read_pages(export: str, embedding: str) -> dict[str, list[Vector]]:
    """Those with the embedding, and so many passages that there is a choice."""
    pages = {}
    for record in map(json.loads, filter(None, export.split("\n"))):
        passages = record["value"]["passages"]
        named = [{"default": each.get("vector"), **each.get("vectors", {})} for each in passages]
        if len(named) > TOP + 1 and (first := named[0].get(embedding)):
            layout = struct.Struct(f"{len(first)}f")
            pages[record["key"]] = [list(layout.unpack(layout.pack(*v[embedding]))) for v in named]
    return pages


def select(address: str, request: dict[str, object]) -> Ranking:
    connection = http.client.HTTPConnection(address)
    connection.request("POST", "/select", json.dumps(request))
    (result,) = json.load(connection.getresponse())["results"]
    connection.close()
    return [(passage["index"], passage["score"]) for passage in result["passages"]]


def measure(address: str, pages: dict[str, list[Vector]], embedding: str, queries: int) -> None:
    generator = random.Random(1)
    places = [(key, index) for key in sorted(pages) for index in range(len(pages[key]))]
    tallies = {name: Tally() for name in TYPES}
    for home, own in generator.sample(places, min(queries, len(places))):
        query = pages[home][own]
        for key in generator.sample(sorted(pages), min(MOST_PAGES_A_QUERY, len(pages))):
            left_out = own if key == home else None
            scores = [(i, cosine(query, v)) for i, v in enumerate(pages[key]) if i != left_out]
            reference = sorted(scores, key=lambda each: (-each[1], each[0]))
            request = {"keys": [key], "vector": query, "top_k": TOP + 1, "embedding": embedding}
            for name, tally in tallies.items():
                got = select(address, {"table": name, **request})
                tally.add([each for each in got if each[0] != left_out][:TOP], reference)
    print(f"{len(pages)} pages, {len(places)} passages, {tallies['f32'].rankings} rankings")
    print("type  recall@3  same order  largest error of a score")
    for name, tally in tallies.items():
        recall, in_order = tally.found / TOP / tally.rankings, tally.in_order / tally.rankings
        print(f"{name:<6}{recall:<10.4f}{in_order:<12.4f}{tally.worst_error:.1e}")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__, allow_abbrev=False)
    parser.add_argument("--cobble", default=Path(__file__).parents[1] / "build" / "cobble")
    parser.add_argument("--queries", type=int, default=200)
    options, source = parser.parse_known_args()
    parser.add_argument("--embedding", default="default")
    embedding = parser.parse_known_args()[0].embedding
    with tempfile.TemporaryDirectory() as data:

        def cobble(*arguments: str) -> str:
            command = [options.cobble, *arguments, "--data", data]
            result = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=False)
            if result.returncode != 0:
                sys.exit(result.returncode)
            return result.stdout

        for name in TYPES:
            cobble("import", *source, "--table", name, "--vector-type", name)
        pages = read_pages(cobble("export", "--table", "f32"), embedding)
        if not pages:
            sys.exit(f"no page has more than {TOP + 1} passages with embedding '{embedding}'")
        serve = [options.cobble, "serve", "--data", data, "--listen", "127.0.0.1:0"]
        with subprocess.Popen(
            serve, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as server:
            try:
                lines = (re.search(r"listening on http://(\S+)", t) for t in server.stdout or [])
                measure(next(filter(None, lines))[1], pages, embedding, options.queries)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()

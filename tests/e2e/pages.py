"""Pages for tests, and a plain reference for their scores."""

import math
import struct


def f32(number):
    return struct.unpack("<f", struct.pack("<f", number))[0]


def random_vector(generator, dimensions, scale=1.0):
    return [f32(generator.gauss(0, 1) * scale) for _ in range(dimensions)]


def page_of(*vectors, name=None, **fields):
    def passage(index, vector):
        embedding = {"vectors": {name: vector}} if name else {"vector": vector}
        return {"text": f"passage {index}", **embedding}

    return {**fields, "passages": [passage(*each) for each in enumerate(vectors)]}


def dot(left, right):
    total = 0.0
    for one, other in zip(left, right, strict=True):
        total += one * other
    return total


def ranking(query, vectors, metric="cosine"):
    """(index, score), best first and ties by index."""

    def score(vector):
        norms = math.sqrt(dot(query, query)) * math.sqrt(dot(vector, vector))
        product = dot(query, vector)
        return product if metric == "dot" else product / norms if norms else 0.0

    return sorted(enumerate(map(score, vectors)), key=lambda each: (-each[1], each[0]))


def create(server, vector_type="f32", table="default"):
    server.cli("table", "create", table, "--type", "pages", "--vector-type", vector_type)


def select(server, keys, vector, **options):
    return server.post("/select", {"keys": keys, "vector": vector, **options})


def chosen(reply):
    """For each key, the indexes of its passages, or else its status."""
    return [
        [passage["index"] for passage in each["passages"]]
        if each["status"] == "found"
        else each["status"]
        for each in reply.ok()["results"]
    ]

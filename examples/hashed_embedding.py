"""A stand-in for an embedding model, as a command for `cobble pillar backfill --exec`.

Usage: hashed_embedding.py NAME DIMENSIONS
It reads documents as JSON Lines, and prints an embedding of each one's chunking "v1".
"""

import json
import re
import sys
import zlib


def embed(text: str, dimensions: int) -> list[int]:
    """Counts the words, each in the place that its hash picks."""
    vector = [0] * dimensions
    for word in re.findall(r"\w+", text.lower()):
        vector[zlib.crc32(word.encode()) % dimensions] += 1
    return vector


if __name__ == "__main__":
    name, dimensions = sys.argv[1], int(sys.argv[2])
    for document in map(json.loads, sys.stdin.buffer):
        if chunks := document.get("chunks", {}).get("v1"):
            embedding = {"chunks": "v1", "vectors": [embed(text, dimensions) for text in chunks]}
            print(json.dumps({"url": document["url"], "embeddings": {name: embedding}}))

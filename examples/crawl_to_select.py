"""From a crawl to /select through Pillar, and then a second model by backfill.

Usage: crawl_to_select.py CRAWL.jsonl QUESTION
Each line of the crawl has "text", and "url" or Dolma's "metadata.warc_url". It needs `cobble` on
PATH, Python 3.11, the Python client, and a server at COBBLE_URL or the default address.
"""

import json
import os
import shlex
import subprocess
import sys
import textwrap
from datetime import UTC, datetime

import cobble

import hashed_embedding


def run(*arguments: str, stdin: str = "") -> None:
    subprocess.run(["cobble", *arguments], input=stdin.encode(), check=True)


def main(crawl: str, question: str) -> None:
    with open(crawl, encoding="utf-8") as lines:
        pages = [json.loads(line) for line in lines]
    urls = [page.get("url") or page["metadata"]["warc_url"] for page in pages]
    documents = [
        {
            "url": url,
            "fetched_at": datetime.now(UTC).isoformat(),
            "metadata": {"characters": len(page["text"])},
            "chunks": {"v1": textwrap.wrap(page["text"], 400)},
        }
        for url, page in zip(urls, pages, strict=True)
    ]
    if all(len(page["text"]) < 200 for page in pages):
        sys.exit("no page has the 200 characters that would make it worth serving")
    rule = "metadata.characters >= 200 and age < 7d"
    run("pillar", "subset", "set", "worth-serving", "--where", rule, "--to", "crawl")
    run("pillar", "load", "-", stdin="\n".join(map(json.dumps, documents)))

    table = cobble.connect(os.environ.get("COBBLE_URL", "http://127.0.0.1:7070")).table("crawl")
    for model, dimensions in (("small", 256), ("large", 2048)):
        command = [sys.executable, hashed_embedding.__file__, model, str(dimensions)]
        run("pillar", "backfill", "--exec", shlex.join(command))
        run("lorry", "--once")
        query = hashed_embedding.embed(question, dimensions)
        chosen = table.select(map(cobble.page_key, urls), query, top_k=1, embedding=model)
        score, url, text = max(
            (passage.score, url, passage.text)
            for url, page in zip(urls, chosen, strict=True)
            for passage in page.passages
        )
        print(f"{model}: {score:.2f} {url}\n  {text}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

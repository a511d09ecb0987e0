"""One contender of cobble-bench's case `clients`. Usage: client.py KIND ADDRESS [PROGRAM]

It prints its name. Then each line of its input is a round: seconds, and a file with a batch of
KEY:SIZE words on each line. It answers with FILE.times, the nanoseconds that each batch took.
"""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

STAMP = 16


class Client(NamedTuple):
    name: str
    read: Callable[[list[str]], Any]
    # Not timed: from what `read` gave to each value, as a JSON string.
    values: Callable[[Any], list[bytes]] = list


def quoted(text: str) -> bytes:
    return f'"{text}"'.encode()


def cobble_package(address: str) -> Client:
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python" / "src"))
    table = import_module("cobble").connect(f"http://{address}").table("bench")
    return Client("Python", table.batch_get)


def redis_py(address: str) -> Client:
    redis = import_module("redis")
    parser = " with hiredis" if redis.utils.HIREDIS_AVAILABLE else ""
    return Client(
        f"redis-py {redis.__version__}{parser}", redis.from_url(f"redis://{address}").mget
    )


def boto3(address: str) -> Client:
    sdk = import_module("boto3")
    credentials = {"aws_access_key_id": "none", "aws_secret_access_key": "none"}
    dynamodb = sdk.client("dynamodb", "local", endpoint_url=f"http://{address}", **credentials)
    return Client(
        f"boto3 {sdk.__version__}",
        lambda keys: dynamodb.batch_get_item(
            RequestItems={"bench": {"Keys": [{"id": {"S": key}} for key in keys]}}
        ),
        lambda reply: [quoted(item["text"]["S"]) for item in reply["Responses"]["bench"]],
    )


def running(*command: str) -> Callable[[list[str]], bytes]:
    return lambda keys: subprocess.check_output([*command, *keys])


def cobble_get(address: str, program: str) -> Client:
    return Client(
        "cobble get",
        running(program, "get", "--table", "bench", "--url", f"http://{address}"),
        lambda output: [quoted(result["value"]) for result in json.loads(output)["results"]],
    )


def valkey_cli(address: str, program: str) -> Client:
    return Client("valkey-cli", running(program, "-u", f"redis://{address}", "mget"), bytes.split)


def time_batch(client: Client, line: str) -> int:
    sizes = [(key, int(size)) for key, size in (word.split(":") for word in line.split())]
    keys = [key for key, _ in sizes]
    began = time.perf_counter_ns()
    reply = client.read(keys)
    took = time.perf_counter_ns() - began
    found = [
        ((value[1 : 1 + STAMP] + value[-1 - STAMP : -1]).decode(), len(value))
        for value in client.values(reply)
    ]
    if found != sizes:
        sys.exit("wrong reply: a value has not its length, or not its stamps")
    return took


def main(kind: str, *arguments: str) -> None:
    kinds: list[Callable[..., Client]] = [cobble_package, redis_py, boto3, cobble_get, valkey_cli]
    client = {each.__name__: each for each in kinds}[kind](*arguments)
    print("name:", client.name, flush=True)
    for request in sys.stdin:
        seconds, path = request.removesuffix("\n").split(" ", 1)
        batches = Path(path).read_text().splitlines()
        end = time.monotonic() + float(seconds)
        times = []
        for line in batches:
            times.append(time_batch(client, line))
            if time.monotonic() >= end:
                break
        Path(path).write_text(" ".join(map(str, times)))
        Path(path).rename(f"{path}.times")


if __name__ == "__main__":
    main(*sys.argv[1:])

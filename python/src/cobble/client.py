"""A server, and its tables."""

import os
from typing import Any

from cobble.table import Table
from cobble.transport import Transport


class Client:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def table(self, name: str = "default") -> Table:
        """It need not exist yet."""
        return Table(self._transport, name)

    def tables(self) -> list[dict[str, Any]]:
        return list(self._transport.json("GET", "/tables")["tables"])

    def status(self) -> dict[str, Any]:
        return dict(self._transport.json("GET", "/status"))

    def close(self) -> None:
        """Closes the connections that are at rest."""
        self._transport.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def connect(
    url: str = "http://127.0.0.1:7070",
    *,
    token: str | None = None,
    tls_ca: str | None = None,
    timeout: float = 60,
) -> Client:
    """To a server, a router or any node. The token is by default COBBLE_TOKEN."""
    token = os.environ.get("COBBLE_TOKEN") if token is None else token
    return Client(Transport(url, token, tls_ca, timeout))

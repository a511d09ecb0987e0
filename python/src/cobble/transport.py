"""HTTP requests over connections that are kept for the next."""

import http.client
import json
import os
import ssl
from collections.abc import Callable, Mapping
from typing import Any, TypeVar
from urllib.parse import quote, urlsplit

from cobble import errors
from cobble.connection import Connection, Reply

T = TypeVar("T")


def _read_json(reply: Reply) -> Any:
    return json.loads(reply.body())


def _from_numpy(value: Any) -> Any:
    if not hasattr(value, "tolist") or isinstance(value, memoryview):
        raise TypeError(f"a value of type {type(value).__name__} cannot be sent as JSON")
    return value.tolist()


_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=_from_numpy).encode


class Transport:
    """Safe to share between threads, and to inherit through a fork."""

    def __init__(self, url: str, token: str | None, tls_ca: str | None, timeout: float) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc:
            raise ValueError("a server's URL is http://HOST:PORT or https://HOST:PORT")
        if token and not (token.isascii() and token.isprintable()):
            raise ValueError("a token is printable ASCII")
        self._address = parts.netloc
        self._prefix = quote(parts.path.rstrip("/"), safe="/%")
        self._tls = ssl.create_default_context(cafile=tls_ca) if parts.scheme == "https" else None
        self._timeout = timeout
        self._headers = f"Host: {parts.netloc}\r\n"
        self._headers += f"Authorization: Bearer {token}\r\n" if token else ""
        self._idle: dict[int, list[Connection]] = {}  # By process.

    def json(self, method: str, path: str, request: Mapping[str, Any] | None = None) -> Any:
        return self.call(method, path, request, _read_json, "application/json")

    def call(
        self,
        method: str,
        path: str,
        request: Mapping[str, Any] | None,
        read: Callable[[Reply], T],
        accept: str,
    ) -> T:
        """Members of `request` that are None are left out."""
        given = {name: value for name, value in (request or {}).items() if value is not None}
        body = _encode(given).encode() if request else b""
        head = f"{method} {self._prefix}{path} HTTP/1.1\r\n{self._headers}Accept: {accept}\r\n"
        idle = self._idle.setdefault(os.getpid(), [])
        connection = None
        try:
            connection = self._take(idle)
            reply = connection.ask(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
            if reply.status >= 300:
                raise errors.from_reply(reply.status, reply.body())
            result = read(reply)
        except BaseException as failure:
            if connection:
                connection.close()
            if isinstance(failure, TimeoutError):
                raise errors.TimedOut("timed_out", f"{self._address} did not answer") from failure
            if isinstance(failure, OSError | http.client.HTTPException):
                raise errors.Unavailable("unavailable", f"{self._address}: {failure}") from failure
            raise
        if reply.is_last:
            connection.close()
        else:
            idle.append(connection)
        return result

    def _take(self, idle: list[Connection]) -> Connection:
        try:
            while (connection := idle.pop()).has_ended():
                connection.close()
            return connection
        except IndexError:
            return Connection(self._address, self._tls, self._timeout)

    def close(self) -> None:
        for connection in self._idle.pop(os.getpid(), []):
            connection.close()

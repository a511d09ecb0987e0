"""One HTTP connection. http.client opens it, but its replies would take half of a read's time."""

import io
import select
import ssl
from collections.abc import Callable
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import NamedTuple

_LONGEST_LINE = 65536
# Several values come with each call to the system, and it still fits the processor's cache.
_BUFFER_BYTES = 128 * 1024


def cut_short() -> HTTPException:
    return HTTPException("its reply is cut short, or is not HTTP")


class Reply(NamedTuple):
    """Its receiver must read all `length` bytes, and no more."""

    status: int
    content_type: bytes
    is_last: bool
    length: int
    read: Callable[[int], bytes]
    """Gives fewer bytes only if the connection has ended."""

    def body(self) -> bytes:
        if len(body := self.read(self.length)) != self.length:
            raise cut_short()
        return body


class Connection:
    def __init__(self, address: str, tls: ssl.SSLContext | None, timeout: float) -> None:
        opener = (
            HTTPSConnection(address, timeout=timeout, context=tls)
            if tls
            else HTTPConnection(address, timeout=timeout)
        )
        opener.connect()
        self._socket = opener.sock
        self._stream = self._socket.makefile("rb", _BUFFER_BYTES)
        self._poll = select.poll()
        self._poll.register(self._socket, select.POLLIN)

    def has_ended(self) -> bool:
        """A connection at rest has nothing to read, unless the server has closed it."""
        return bool(self._poll.poll(0))

    def ask(self, request: bytes) -> Reply:
        self._socket.sendall(request)
        next_line = self._stream.readline
        status = next_line(_LONGEST_LINE)[9:12]
        fields = {}
        while (line := next_line(_LONGEST_LINE)).strip():
            name, _, value = line.lower().partition(b":")
            fields[name] = value.strip()
        length = fields.get(b"content-length")
        if not (line and status.isdigit() and (length or b"0").isdigit()):
            raise cut_short()
        content_type = fields.get(b"content-type", b"")
        is_last = fields.get(b"connection") == b"close"
        if b"transfer-encoding" in fields:
            body = self._read_chunks()
        elif length:
            return Reply(int(status), content_type, is_last, int(length), self._stream.read)
        else:
            body, is_last = self._stream.read(), True
        return Reply(int(status), content_type, is_last, len(body), io.BytesIO(body).read)

    def _read_chunks(self) -> bytes:
        chunks = []
        try:
            while size := int(self._stream.readline(_LONGEST_LINE).partition(b";")[0], 16):
                chunks.append(self._stream.read(size))
                self._stream.readline(_LONGEST_LINE)
        except ValueError:
            raise cut_short() from None
        while self._stream.readline(_LONGEST_LINE).strip():
            pass
        return b"".join(chunks)

    def close(self) -> None:
        self._stream.close()
        self._socket.close()

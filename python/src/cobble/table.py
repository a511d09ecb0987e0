"""Reads and writes by key."""

import base64
import hashlib
import json
import struct
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal
from urllib.parse import quote

from cobble import errors
from cobble.connection import Reply, cut_short
from cobble.events import Events
from cobble.pages import Page, Passage, Selection
from cobble.transport import Transport

Key = str | bytes
_BATCH = "application/x-cobble-batch"
_BINARY = (bytes, bytearray, memoryview)
_UNAVAILABLE = -2


def page_key(url: str) -> str:
    """The key of a URL in a table that was made with --hash-keys."""
    return hashlib.sha256(url.encode()).hexdigest()[:32]


class Values(list[bytes | None]):
    """A raw value for each key, or None."""

    unavailable: Sequence[int] = ()
    """After a partial read: the places of the keys that may exist, but could not be read."""


def _read_values(reply: Reply) -> Values:
    if reply.content_type != _BATCH.encode():
        raise errors.Unavailable("unavailable", "the reply is not Cobble's")
    read = reply.read
    count = int.from_bytes(read(4), "little")
    value_bytes = reply.length - 4 - 8 * count
    if value_bytes < 0 or len(packed := read(8 * count)) != 8 * count:
        raise cut_short()
    sizes = struct.unpack(f"<{count}q", packed)
    all_found = min(sizes, default=0) >= 0
    if sum(sizes if all_found else (size for size in sizes if size > 0)) != value_bytes:
        raise cut_short()
    if all_found:
        values = Values(map(read, sizes))  # With no step in Python for each.
    else:
        values = Values([read(size) if size >= 0 else None for size in sizes])
        if _UNAVAILABLE in sizes:
            values.unavailable = [at for at, size in enumerate(sizes) if size == _UNAVAILABLE]
    if sum(map(len, filter(None, values))) != value_bytes:
        raise cut_short()
    return values


def _listed(keys: Iterable[Key]) -> list[Key]:
    if isinstance(keys, str | bytes):
        raise TypeError("give a list of keys, not one key")
    return list(keys)


def _spell(listed: list[Key]) -> tuple[list[Key], str | None]:
    """The keys as JSON can carry them, and their encoding."""
    if not any(issubclass(kind, _BINARY) for kind in set(map(type, listed))):
        return listed, None
    return [(key.encode() if isinstance(key, str) else key).hex() for key in listed], "hex"


def _as_json(value: Any, table_type: str) -> Any:
    if table_type == "bytes":
        return base64.b64encode(value.encode() if isinstance(value, str) else value).decode()
    if isinstance(value, _BINARY):
        raise TypeError(f"a {table_type} table takes Python's own values, not bytes")
    return value


class Table:
    def __init__(self, transport: Transport, name: str) -> None:
        self._transport = transport
        self._path = "/tables/" + quote(name, safe="")
        self.name = name
        self.events = Events(transport, name)

    def info(self) -> dict[str, Any]:
        return dict(self._transport.json("GET", self._path))

    def create(self, **settings: Any) -> "Table":
        """Such as type="pages", vector_type="int8" or hash_keys=True."""
        self._transport.json("PUT", self._path, settings)
        return self

    def drop(self) -> None:
        self._transport.json("DELETE", self._path)

    def batch_get(
        self,
        keys: Iterable[Key],
        *,
        partial: bool = False,
        deadline_ms: int | None = None,
        after: str | None = None,
    ) -> Values:
        """The raw values, in order and from one version of the table."""
        request = self._asking(keys, partial=partial or None, deadline_ms=deadline_ms, after=after)
        return self._transport.call("POST", "/batch_get", request, _read_values, _BATCH)

    def get_json(self, keys: Iterable[Key], *, after: str | None = None) -> list[Any]:
        """The values of a json table, parsed. A missing one is None, as JSON's null is."""
        return [value and json.loads(value) for value in self.batch_get(keys, after=after)]

    def get_pages(self, keys: Iterable[Key], *, after: str | None = None) -> list[Page | None]:
        values = self.batch_get(keys, after=after)
        return [None if value is None else Page(value) for value in values]

    def select(
        self,
        keys: Iterable[Key],
        vector: Any,
        top_k: int = 3,
        *,
        embedding: str | None = None,
        metric: Literal["cosine", "dot"] = "cosine",
        max_bytes: int | None = None,
        fields: bool = False,
        partial: bool = False,
        deadline_ms: int | None = None,
        after: str | None = None,
    ) -> list[Selection]:
        """Each page's best passages for `vector`, a sequence of numbers or a NumPy array."""
        if getattr(vector, "ndim", None) == 1 and hasattr(vector, "astype"):
            packed = vector.astype("<f4").tobytes()
        else:
            packed = struct.pack(f"<{len(vector)}f", *vector)
        request = self._asking(keys, partial=partial, deadline_ms=deadline_ms, after=after)
        request |= {"vector_base64": base64.b64encode(packed).decode(), "top_k": top_k}
        request |= {"embedding": embedding, "metric": metric}
        request |= {"max_bytes": max_bytes, "fields": fields}
        return [
            Selection(
                page["status"],
                [
                    Passage(each["index"], each["score"], each["text"], each.get("fields", {}))
                    for each in page.get("passages", ())
                ],
                page.get("fields", {}),
            )
            for page in self._transport.json("POST", "/select", request)["results"]
        ]

    def write(self, values: Mapping[Any, Any] | None = None, *, delete: Iterable[Key] = ()) -> str:
        """Puts and then deletes, durably, all or none. Returns a token for a read's `after`.

        The first write makes the table: of bytes if its values are, and otherwise of JSON.
        """
        values = values or {}
        keys, encoding = _spell([*values, *_listed(delete)])
        table_type = self._type_for(values.values()) if values else "json"
        puts = zip(keys, values.values(), strict=False)
        records = [{"key": key, "value": _as_json(value, table_type)} for key, value in puts]
        records += [{"key": key, "delete": True} for key in keys[len(values) :]]
        request = {"table": self.name, "key_encoding": encoding, "records": records}
        return str(self._transport.json("POST", "/batch_write", request)["token"])

    def _type_for(self, values: Iterable[Any]) -> str:
        with suppress(errors.TableNotFound):
            return str(self.info()["options"]["type"])
        with suppress(errors.Conflict):  # Another writer came first.
            if not any(isinstance(value, _BINARY) for value in values):
                return "json"
            self.create(type="bytes")
        return str(self.info()["options"]["type"])

    def _asking(self, keys: Iterable[Key], **options: Any) -> dict[str, Any]:
        spelled, encoding = _spell(_listed(keys))
        return {"table": self.name, "keys": spelled, "key_encoding": encoding, **options}

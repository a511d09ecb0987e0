"""Pages in their stored encoding, and what a selection gives."""

import json
import struct
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from numpy.typing import NDArray

_MAGIC = b"CPG\x01"
_ELEMENTS = (("<f4", 4), ("<f2", 2), ("i1", 1))
_INT8 = 2


@dataclass(frozen=True, slots=True)
class Passage:
    index: int
    score: float
    text: str
    fields: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Selection:
    status: str
    """One of found, missing, no_embedding and, in a partial read, unavailable."""
    passages: list[Passage]
    fields: dict[str, Any]


class _Embedding(NamedTuple):
    dimensions: int
    peaks_at: int
    vectors_at: int


class Page:
    """A raw value of a pages table. Only its vectors need NumPy."""

    def __init__(self, raw: bytes) -> None:
        if not raw.startswith(_MAGIC):
            raise ValueError("this is not a page in an encoding that this client knows")
        self._raw = raw
        self._type, _, embeddings, self._passages = struct.unpack_from("<BBHI", raw, 4)
        at = 12
        self.embeddings: dict[str, int] = {}
        """The dimensions of each, by name."""
        for _ in range(embeddings):
            dimensions, size = struct.unpack_from("<IB", raw, at)
            self.embeddings[raw[at + 5 : at + 5 + size].decode()] = dimensions
            at += 5 + size
        self._ends = (0, *struct.unpack_from(f"<{2 * self._passages + 1}I", raw, at))
        at += 4 * (2 * self._passages + 1)
        self._places: dict[str, _Embedding] = {}
        for name, dimensions in self.embeddings.items():
            peaks_at = at + 8 * self._passages
            at = peaks_at + (4 * self._passages if self._type == _INT8 else 0)
            at += -at % 64
            self._places[name] = _Embedding(dimensions, peaks_at, at)
            at += self._passages * dimensions * _ELEMENTS[self._type][1]
        self._strings_at = at

    def _string(self, number: int) -> str:
        start, end = (self._strings_at + offset for offset in self._ends[number : number + 2])
        return self._raw[start:end].decode()

    @property
    def fields(self) -> dict[str, Any]:
        """All but its passages, such as its URL."""
        return dict(json.loads(self._string(0) or "{}"))

    @property
    def texts(self) -> list[str]:
        return [self._string(2 * index + 1) for index in range(self._passages)]

    @property
    def passage_fields(self) -> list[dict[str, Any]]:
        return [json.loads(self._string(2 * index + 2) or "{}") for index in range(self._passages)]

    def _place(self, embedding: str | None) -> _Embedding:
        name = (
            next(iter(self._places)) if embedding is None and len(self._places) == 1 else embedding
        )
        if name is None or name not in self._places:
            raise KeyError(f"choose one of this page's embeddings: {list(self._places)}")
        return self._places[name]

    def stored_vectors(self, embedding: str | None = None) -> "NDArray[Any]":
        """A row for each passage, in the table's type: a read-only view, not a copy."""
        import numpy

        dimensions, _, at = self._place(embedding)
        flat = numpy.frombuffer(
            self._raw, _ELEMENTS[self._type][0], self._passages * dimensions, at
        )
        return flat.reshape(self._passages, dimensions)

    def vectors(self, embedding: str | None = None) -> "NDArray[Any]":
        """The same view, except that int8 is scaled back into a float32 copy."""
        import numpy

        stored = self.stored_vectors(embedding)
        if self._type != _INT8:
            return stored
        peaks = numpy.frombuffer(self._raw, "<f4", self._passages, self._place(embedding).peaks_at)
        scaled: NDArray[Any] = stored * (peaks / numpy.float32(127))[:, None]
        return scaled

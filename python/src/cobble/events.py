"""Time series by ID."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from cobble.transport import Transport

Time = datetime | str | int | float
"""RFC 3339 or an epoch number will do. With no zone it is UTC."""


@dataclass(frozen=True, slots=True)
class Event:
    """The first three identify it. A read gives its time as a datetime in UTC."""

    id: str
    time: Time
    event_id: str
    items: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class EventPage:
    events: list[Event]
    next_page_token: str | None
    """None at the end. A page before that may be short, or empty."""
    partial: bool


def _spell(time: Time | None) -> Time | None:
    return time.isoformat() if isinstance(time, datetime) else time


def _parse(event: dict[str, Any]) -> Event:
    time = datetime.fromisoformat(event["time"][:-1] + "+00:00")
    return Event(event["id"], time, event["event_id"], event["items"])


class Events:
    def __init__(self, transport: Transport, table: str) -> None:
        self._transport = transport
        self._table = table

    def _post(self, action: str, **request: Any) -> Any:
        return self._transport.json("POST", f"/events/{action}", {"table": self._table, **request})

    def write(self, events: Iterable[Event], *, buffered: bool = False) -> str | None:
        """Stores all or none, and returns a token. Buffered, a crash may lose them."""
        listed = [
            {"id": e.id, "time": _spell(e.time), "event_id": e.event_id, "items": dict(e.items)}
            for e in events
        ]
        token: str | None = self._post("write", events=listed, **{"async": buffered}).get("token")
        return token

    def page(
        self, id: str, start: Time | None = None, end: Time | None = None, **options: Any
    ) -> EventPage:
        """Options are those of /events/read, such as page_size, page_token, filter and limit."""
        reply = self._post("read", id=id, start=_spell(start), end=_spell(end), **options)
        events = list(map(_parse, reply["events"]))
        return EventPage(events, reply.get("next_page_token"), reply["partial"])

    def read(
        self, id: str, start: Time | None = None, end: Time | None = None, **options: Any
    ) -> Iterator[Event]:
        """Every event in [start, end), newest first."""
        options = {"page_size": 1000} | options
        while True:
            page = self.page(id, start, end, **options)
            yield from page.events
            if page.next_page_token is None:
                return
            options["page_token"] = page.next_page_token

    def count(
        self, id: str, start: Time | None = None, end: Time | None = None, **options: Any
    ) -> int:
        reply = self._post("aggregate", id=id, start=_spell(start), end=_spell(end), **options)
        return int(reply["count"])

    def distinct(
        self, id: str, item: str, start: Time | None = None, end: Time | None = None, **options: Any
    ) -> list[Any]:
        options |= {"start": _spell(start), "end": _spell(end), "distinct": item}
        return list(self._post("aggregate", id=id, **options)["distinct"])

    def delete(self, id: str) -> None:
        """Erases every event of the ID."""
        self._post("delete", id=id)

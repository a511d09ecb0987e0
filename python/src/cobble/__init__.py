"""The client of Cobble: `cobble.connect(url).table("t").batch_get(keys)`."""

from cobble.client import Client, connect
from cobble.errors import (
    Conflict,
    Error,
    Forbidden,
    InvalidRequest,
    NotFound,
    Overloaded,
    TableNotFound,
    TimedOut,
    TooLarge,
    Unauthorized,
    Unavailable,
)
from cobble.events import Event, EventPage, Events
from cobble.pages import Page, Passage, Selection
from cobble.table import Table, Values, page_key

__all__ = [
    "Client",
    "Conflict",
    "Error",
    "Event",
    "EventPage",
    "Events",
    "Forbidden",
    "InvalidRequest",
    "NotFound",
    "Overloaded",
    "Page",
    "Passage",
    "Selection",
    "Table",
    "TableNotFound",
    "TimedOut",
    "TooLarge",
    "Unauthorized",
    "Unavailable",
    "Values",
    "connect",
    "page_key",
]

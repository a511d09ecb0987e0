"""An exception for each kind of failure that a caller may want to tell apart."""

import json


class Error(Exception):
    """`code` is the server's stable name for it, such as "table_not_found"."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class InvalidRequest(Error):
    """The request has to be changed."""


class TooLarge(InvalidRequest):
    """The message quotes the limit."""


class Unauthorized(Error):
    """The token is missing or wrong."""


class Forbidden(Error):
    """The token allows only reads, or the ID is blocked."""


class NotFound(Error):
    """A missing key is a result, never this."""


class TableNotFound(NotFound):
    """There is no such table."""


class Conflict(Error):
    """The table's settings or versions are not what the request assumed."""


class Unavailable(Error):
    """It may work later. A write may or may not have landed."""


class Overloaded(Unavailable):
    """The server shed the request, and did nothing."""


class TimedOut(Unavailable):
    """The deadline or the client's timeout has passed."""


_CODES: dict[type[Error], str] = {
    InvalidRequest: "invalid_argument invalid_json invalid_key invalid_value duplicate_key",
    TooLarge: "too_large",
    Unauthorized: "unauthorized",
    Forbidden: "forbidden",
    NotFound: "not_found key_not_found",
    TableNotFound: "table_not_found",
    Conflict: "conflict table_exists",
    Unavailable: "unavailable locked lagging cancelled",
    Overloaded: "overloaded",
    TimedOut: "timed_out",
}
_KINDS = {code: kind for kind, codes in _CODES.items() for code in codes.split()}


def from_reply(status: int, body: bytes) -> Error:
    try:
        error = json.loads(body)["error"]
        return _KINDS.get(error["code"], Error)(error["code"], error["message"])
    except (ValueError, KeyError, TypeError):  # Such as a proxy's page.
        return Unavailable("unavailable", f"HTTP {status}, not from Cobble: {body[:200]!r}")

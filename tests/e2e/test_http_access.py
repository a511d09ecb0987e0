"""Tokens, the loopback rule, and protection from web pages."""

import re

import pytest


def bearer(token):
    return {"Authorization": token and f"Bearer {token}"}


def routes(server):
    """Each route's method, pattern, a path that fits it, and its permission."""
    for pattern, operations in server.get("/openapi.json").ok()["paths"].items():
        for method, operation in operations.items():
            yield method.upper(), pattern, re.sub(r"{\w+}", "1", pattern), operation["x-permission"]


def test_every_route_checks_its_token(start_server, tmp_path):
    server = start_server("--read-token", "reader", "--import-root", tmp_path, token="writer")
    patterns = {"open": set(), "read": set(), "write": set()}
    for method, pattern, path, permission in routes(server):
        patterns[permission].add(f"{method} {pattern}")
        for token in (None, "write", "writer2", "WRITER", "reader", "writer"):
            reply = server.request(method, path, None, bearer(token))
            if (method, path) == ("POST", "/"):  # It takes a signature, and never a bare token.
                assert reply.json()["__type"].endswith("#MissingAuthenticationTokenException")
            elif permission != "open" and token not in ("reader", "writer"):
                reply.check_error(401, "unauthorized")
                assert reply.headers["WWW-Authenticate"] == "Bearer"
            elif permission == "write" and token == "reader":
                reply.check_error(403, "forbidden")
            else:
                assert reply.status in (200, 400, 404, 409), (method, path, reply.body)
                assert b"no route" not in reply.body
    assert patterns["open"] == {
        f"GET /{name}"
        for name in ("", "dashboard.css", "dashboard.js", "livez", "readyz", "openapi.json")
    }
    posts = {each for each in patterns["read"] if not each.startswith("GET ")}
    assert posts == {f"POST /{name}" for name in ("", "batch_get", "query", "select")} | {
        f"POST /events/{name}" for name in ("read", "page", "aggregate", "splits")
    }
    assert server.request("HEAD", "/tables/1/keys/1", None, bearer(None)).status == 401
    assert "writer" not in server.log + server.get("/status").body.decode()


def test_without_a_token_every_route_refuses_other_sites(server):
    for method, _, path, _ in routes(server):
        for headers in (
            {"Origin": "https://site.example"},
            {"Origin": "null"},
            {"Origin": "http://127.0.0.1:1"},
            {"Host": f"site.example:{server.port}"},
            {"Host": "localhost.site.example"},
            {"Host": "site.example", "Origin": "http://site.example"},
        ):
            reply = server.request(method, path, None, headers)
            if (method, path) == ("POST", "/"):
                assert "without a token" in reply.json()["message"]
            else:
                reply.check_error(403, "forbidden")
    assert server.get("/tables", {"Origin": server.url}).ok() == {"tables": []}
    for host in ("localhost:8080", "LOCALHOST", "[::1]:7070"):
        server.get("/status", {"Host": host}).ok()


def test_other_names_need_a_token_or_leave(start_server):
    start_server(token="secret").get("/status", {"Host": "db.example"}).ok()
    server = start_server("--no-auth", "--allow-host", "db.example")
    for host in ("db.example:7070", "cobble", "192.0.2.1:7070"):
        server.get("/status", {"Host": host}).ok()
    server.get("/status", {"Host": "site.example"}).check_error(403, "forbidden", "--allow-host")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--listen", "0.0.0.0:0"], "--no-auth"),
        (["--listen", "[::]:0"], "--no-auth"),
        (["--redis-listen", "0.0.0.0:0"], "--no-auth"),
        (["--listen", "7070"], "HOST:PORT"),
        (["--listen", "127.0.0.1:70000"], "HOST:PORT"),
        (["--read-token", "a"], "needs --token"),
        (["--read-token", "a", "--token", "a"], "must differ"),
        (["--token", "a\n"], "line end"),
    ],
)
def test_unsafe_options_are_refused_before_anything_is_made(cobble, tmp_path, options, words):
    assert words in cobble("serve", "--data", tmp_path / "data", *options, status=2).stderr
    assert not (tmp_path / "data").exists()


def test_a_port_in_use_is_reported(server, cobble, tmp_path):
    address = f"127.0.0.1:{server.port}"
    result = cobble("serve", "--data", tmp_path / "other", "--listen", address, status=1)
    assert f"cannot listen on {address}" in result.stderr

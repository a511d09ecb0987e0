"""TLS on every listener, and in every client."""

import json
import socket
import ssl
import subprocess

import pytest
import redis

import harness
from stores import as_lines, large_values


def certify(folder, name, subject="IP:127.0.0.1"):
    """A certificate that is its own authority, and its key."""
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    names = ["-subj", f"/CN={name}", "-addext", f"subjectAltName={subject}"]
    files = ["-out", certificate, "-keyout", key]
    subprocess.run([*command.split(), *names, *files], check=True, capture_output=True)
    return certificate, key


@pytest.fixture
def tls(tmp_path):
    certificate, key = certify(tmp_path, "server")
    return ["--tls-cert", certificate, "--tls-key", key, "--tls-ca", certificate]


def test_both_protocols_speak_it_and_large_values_pass(start_server, tls):
    server = start_server(*tls, "--redis-listen", "127.0.0.1:0", token="secret")
    values = large_values(12)
    server.cli("import", "-", "--type", "text", stdin=as_lines(values))
    assert server.read(values) == values
    assert len(server.cli("export").stdout.splitlines()) == len(values)
    client = redis.Redis(
        "127.0.0.1", server.redis_port, password="secret", ssl=True, ssl_ca_certs=tls[1]
    )
    assert client.mget(["k0", "none"]) == [values["k0"].encode(), None]

    with server.connect() as plain:
        plain.sendall(harness.raw_request("GET", "/livez"))
        with pytest.raises((ConnectionError, AssertionError)):
            assert plain.recv(100).startswith(b"HTTP")
    # A client that leaves in the middle of a reply harms nobody.
    context = ssl.create_default_context(cafile=tls[1])
    with context.wrap_socket(server.connect(), server_hostname="127.0.0.1") as rude:
        body = {"keys": list(values)}
        rude.sendall(
            harness.raw_request("POST", "/batch_get", body, "Authorization: Bearer secret")
        )
        rude.recv(1)
        rude.shutdown(socket.SHUT_RDWR)
    assert server.read(["k1"]) == {"k1": values["k1"]}


def test_a_client_refuses_a_wrong_authority_or_name(start_server, tls, tmp_path):
    url = start_server(*tls).url
    assert "certificate is refused" in harness.run("status", "--url", url, status=1).stderr
    certificate, key = certify(tmp_path, "other", "DNS:other.example")
    other = start_server("--tls-cert", certificate, "--tls-key", key, "--tls-ca", certificate)
    assert "mismatch" in other.cli("status", status=1).stderr
    assert "cannot read" in harness.run("status", "--url", url, "--tls-ca", key, status=1).stderr
    serve = ["serve", "--data", tmp_path / "new", "--tls-cert", tls[1]]
    assert "--tls-key" in harness.run(*serve, status=2).stderr
    assert "certificate's key" in harness.run(*serve, "--tls-key", key, status=2).stderr


def test_a_cluster_routes_over_it_with_its_token(cluster, tls):
    nodes = cluster.add_nodes("ab", *tls, token="secret")
    router = cluster.add_router(*tls, token="secret")
    router.cli("table", "create", "default", "--replicas", 1, "--partitions", 4)
    values = large_values(2)
    router.cli("import", "-", stdin=as_lines(values))
    for server in [router, *nodes]:
        assert server.read(values) == values
        assert "secret" not in json.dumps(server.get("/status").ok()) + server.log
    assert all(node["url"].startswith("https://") for node in router.get("/nodes").ok()["nodes"])
    stranger = cluster.add_router(*tls, token="other")
    stranger.post("/batch_get", {"keys": ["k0"]}).check_error(401, "unauthorized")

"""Every route that /openapi.json lists succeeds with its example, and replies as it says."""

import json
import re

import jsonschema

import harness

PAGE = {"title": "A", "passages": [{"text": "t", "vector": [1, 0]}]}
# Their bodies are the C++ client's own, or DynamoDB's, and the tests of those clients send them.
NOT_JSON = {"/", "/query", "/write", "/events/arrange", "/pillar/batch", "/pillar/position"}


class Walk:
    def __init__(self, server):
        self.server = server
        self.document = server.get("/openapi.json").ok()
        self.left = {(m, path) for path, methods in self.document["paths"].items() for m in methods}

    def call(self, route, *parameters, body=None, **changes):
        method, pattern = route.split()
        self.left.discard((method.lower(), pattern))
        operation = self.document["paths"][pattern][method.lower()]
        assert len(operation["parameters"]) == len(parameters)
        request = operation.get("requestBody", {}).get("content", {}).get("application/json")
        if request:
            self.check(request["example"], request["schema"])
            body = request["example"] | changes
        reply = self.server.request(
            method, re.sub(r"{\w+}", "{}", pattern).format(*parameters), body
        )
        assert reply.status == 200, (route, reply.body)
        [(media_type, content)] = operation["responses"]["2XX"]["content"].items()
        assert media_type in ("*/*", reply.headers.get_content_type())
        if media_type == "application/json":
            self.check(reply.json(), content["schema"])
            return reply.json()
        return None

    def check(self, value, schema):
        jsonschema.validate(value, schema | {"components": self.document["components"]})


def walk_tables(walk, folder):
    call = walk.call
    call("PUT /tables/{table}", "pages")
    call("POST /batch_write")
    token = call("PUT /tables/{table}/keys/{key}", "pages", "k", body=b"1")["token"]
    call("POST /batch_get", keys=["k", "absent"], after=token)
    call("GET /tables/{table}/keys/{key}", "pages", "k")
    call("DELETE /tables/{table}/keys/{key}", "pages", "k")
    call("POST /tables/{table}/prepare", "pages")
    (folder / "a.jsonl").write_text('{"key":"a","value":1}')
    call("POST /import", source=str(folder / "a.jsonl"))
    call("GET /tables/{table}", "pages")
    for action in ("rollback", "compact"):
        call(f"POST /tables/{{table}}/{action}", "pages")
    call("POST /node/tables/{table}/compact", "pages")
    call("PUT /tables/{table}/placement", "pages")
    call("DELETE /tables/{table}", "pages")

    call("DELETE /uploads/{upload}", call("POST /uploads")["id"])
    harness.run("build", folder / "a.jsonl", "--out", folder / "built", "--partitions", 2)
    [file] = folder.glob("built/*/*.batch")
    upload = call("POST /uploads", table="built", requirements={"partitions": 2})["id"]
    call("PUT /uploads/{upload}/files/{number}", upload, 0, body=file.read_bytes())
    call("POST /uploads/{upload}/commit", upload, files=1)
    snapshot = call("POST /snapshots")
    name = re.search(r'"object": "([^"]+)"', json.dumps(snapshot))[1]
    call("GET /snapshots/{snapshot}/objects/{object}/{offset}", snapshot["id"], name, 0)
    call("DELETE /snapshots/{snapshot}", snapshot["id"])


def test_every_route(cluster, tmp_path):
    walk = Walk(cluster.add_node("a", None, "--import-root", tmp_path))
    call = walk.call
    walk_tables(walk, tmp_path)

    call("PUT /tables/{table}", "clicks", type="events", retention_s=10**9, accept_limit_s=10**9)
    token = call("POST /events/write")["token"]
    assert call("POST /events/read", after=token)["events"]
    for action in (
        "page",
        "aggregate",
        "block",
        "unblock",
        "mode",
        "tune",
        "splits",
        "verify",
        "delete",
    ):
        call(f"POST /events/{action}")

    call("POST /pillar/subsets/set", where="true")
    call("POST /pillar/documents", documents=[{}])
    for action in ("documents", "deliver", "rebuild", "get", "scan", "block", "unblock", "rejects"):
        call(f"POST /pillar/{action}")
    call("GET /pillar/status")
    call("POST /pillar/rejects/clear")
    call("POST /pillar/subsets/drop")
    call("PUT /tables/{table}", "texts", type="pages")
    token = walk.server.write({"a": PAGE}, "texts")
    assert call("POST /select", table="texts", fields=True, after=token)["results"][0]["passages"]

    cluster.add_node("b").kill()
    call("POST /nodes/{node}/drain", "b")
    call("POST /nodes/{node}/resume", "b")
    harness.wait_until(lambda: call("GET /nodes")["nodes"][1]["state"] == "down", "b is down")
    call("DELETE /nodes/{node}", "b")
    call("GET /cluster/map/{known}", 0)
    call("POST /verify")
    call("POST /node/verify")
    harness.wait_until(lambda: walk.server.get("/readyz").status == 200, "it is ready")
    for method, path in sorted(walk.left):
        if method == "get":
            call(f"GET {path}")
    assert {path for _, path in walk.left} == NOT_JSON
    walk.check(walk.server.get("/tables/absent").json(), {"$ref": "#/components/schemas/Error"})

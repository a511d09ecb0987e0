"""Unchanged boto3 code reads what a DynamoDB export held."""

import base64
import datetime
import json
import shutil
import subprocess
from decimal import Decimal
from unittest import mock

import boto3
import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.credentials import Credentials
from botocore.exceptions import ClientError

import clusters
import harness
from programs import unavailable
from stores import Store
from test_import_dynamodb import ALL_TYPES, full, incremental, item

A = {"id": {"S": "a"}}


def connect(server, secret="anything", make=boto3.client):
    return make(
        "dynamodb",
        endpoint_url=server.url,
        region_name="eu-west-1",
        aws_access_key_id="any",
        aws_secret_access_key=secret,
        config=Config(retries={"total_max_attempts": 1}),
    )


def load(server, tmp_path, items, *options, table="things"):
    export = full(Store(tmp_path), items, table)
    server.cli("import", export, "--table", table, *(options or ("--key", "id")))


def refusal(call, **request):
    with pytest.raises(ClientError) as raised:
        call(**request)
    return "{Code}: {Message}".format(**raised.value.response["Error"])


@pytest.fixture
def dynamodb(server, tmp_path):
    load(server, tmp_path, [ALL_TYPES, item("b", 2)])
    return connect(server)


def test_all_ten_types_come_back(dynamodb):
    wanted = ALL_TYPES | {"b": {"B": b"\0\xff"}, "bs": {"BS": [b"\0"]}}
    assert dynamodb.get_item(TableName="things", Key=A, ConsistentRead=True)["Item"] == wanted
    assert "Item" not in dynamodb.get_item(TableName="things", Key={"id": {"S": "z"}})
    arn = "arn:aws:dynamodb:eu-west-1:000000000000:table/things"
    keys = [{"id": {"S": key}} for key in "azb"]
    reply = dynamodb.batch_get_item(
        RequestItems={arn: {"Keys": keys}}, ReturnConsumedCapacity="TOTAL"
    )
    assert (reply["Responses"], reply["UnprocessedKeys"]) == ({arn: [wanted, item("b", 2)]}, {})
    assert reply["ConsumedCapacity"] == [{"TableName": arn, "CapacityUnits": 0}]


def test_number_and_binary_keys_with_a_sort_key(server, tmp_path):
    server.cli("table", "create", "pairs")
    items = [
        {"n": {"N": "1.50"}, "b": {"B": base64.b64encode(b).decode()}} for b in (b"\xff", b"\0")
    ]
    load(server, tmp_path, items, "--key", "n", "--sort-key", "b", table="pairs")
    server.cli(
        "import", "-", "--table", "copy", stdin=server.cli("export", "--table", "pairs").stdout
    )
    server.write({"a": 1}, "plain")
    resource = connect(server.restart(), make=boto3.resource)
    assert [table.name for table in resource.tables.page_size(1)] == ["copy", "pairs"]
    for table in resource.tables.all():
        assert [each["AttributeName"] for each in table.key_schema] == ["n", "b"]
        assert table.item_count == 2
        assert table.get_item(Key={"n": Decimal("15e-1"), "b": b"\xff"})["Item"]["b"] == b"\xff"
        assert "does not match the schema" in refusal(table.get_item, Key={"n": 1})
    assert refusal(resource.Table("plain").load).startswith("ResourceNotFoundException")


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ({"ProjectionExpression": "n, absent,yes"}, {"n": {"N": "1.50"}, "yes": {"BOOL": True}}),
        (
            {
                "ProjectionExpression": "#l[1], #l[7], #m.S",
                "ExpressionAttributeNames": {"#l": "list", "#m": "map"},
            },
            {"list": {"L": [{"M": {}}]}, "map": ALL_TYPES["map"]},
        ),
        (
            {
                "ProjectionExpression": "n.x, ss[0], #l[0][0]",
                "ExpressionAttributeNames": {"#l": "list"},
            },
            {},
        ),
        ({"AttributesToGet": ["id"]}, A),
    ],
)
def test_projections(dynamodb, options, wanted):
    assert dynamodb.get_item(TableName="things", Key=A, **options)["Item"] == wanted


def test_wrong_requests_get_dynamodb_s_errors(dynamodb):
    for asked, words in [
        ({"Keys": [A, A]}, "contains duplicates"),
        ({"Keys": [{"id": {"S": str(n)}} for n in range(101)]}, "Too many items requested"),
        ({"Keys": [{"id": {"N": "1"}}]}, "does not match the schema"),
        ({"Keys": [A | {"n": {"N": "1"}}]}, "does not match the schema"),
        ({"Keys": [{"id": {"S": ""}}]}, "1 to 2048 bytes"),
        ({"Keys": [A], "ProjectionExpression": "a, a.b"}, "overlap"),
        ({"Keys": [A], "ProjectionExpression": "a[0], a.b"}, "conflict"),
        ({"Keys": [A], "ProjectionExpression": "a,"}, "Syntax error"),
        ({"Keys": [A], "ProjectionExpression": "#a"}, "not defined"),
        (
            {"Keys": [A], "ProjectionExpression": "a", "ExpressionAttributeNames": {"#b": "b"}},
            "unused",
        ),
    ]:
        message = refusal(dynamodb.batch_get_item, RequestItems={"things": asked})
        assert message.startswith("ValidationException")
        assert words in message
    with pytest.raises(dynamodb.exceptions.ResourceNotFoundException):
        dynamodb.get_item(TableName="absent", Key=A)
    assert "nothing was changed" in refusal(dynamodb.put_item, TableName="things", Item=A)


def test_what_passes_16_mb_is_left_for_the_next_call(server, tmp_path):
    keys = [{"id": {"S": str(number)}} for number in range(60)]
    load(server, tmp_path, [key | {"text": {"S": "x" * 390_000}} for key in keys])
    asked = {"things": {"Keys": keys, "ConsistentRead": True}}
    first = connect(server).batch_get_item(RequestItems=asked)
    assert first["UnprocessedKeys"] == {"things": {"Keys": keys[43:], "ConsistentRead": True}}
    second = connect(server).batch_get_item(RequestItems=first["UnprocessedKeys"])
    assert [len(reply["Responses"]["things"]) for reply in (first, second)] == [43, 17]


def test_the_token_is_the_secret_key(start_server, tmp_path):
    server = start_server("--read-token", "reader", token="writer")
    load(server, tmp_path, [A])
    for secret in ("reader", "writer"):
        assert connect(server, secret).get_item(TableName="things", Key=A)["Item"] == A
    assert refusal(connect(server, "wrong").list_tables).startswith("InvalidSignatureException")
    tampered = connect(server, "reader")
    tampered.meta.events.register(
        "before-send", lambda request, **_: setattr(request, "body", b"[]")
    )
    assert "does not match" in refusal(tampered.list_tables)
    old = AWSRequest("POST", server.url, {"X-Amz-Target": "DynamoDB_20120810.ListTables"}, b"{}")
    with mock.patch("botocore.auth.datetime") as clock:
        clock.datetime.utcnow.return_value = datetime.datetime(2020, 1, 1)
        SigV4Auth(Credentials("any", "reader"), "dynamodb", "eu-west-1").add_auth(old)
    assert "expired" in server.post("/", old.data, dict(old.headers)).json()["message"]
    unsigned = server.post("/", {}, {"X-Amz-Target": "DynamoDB_20120810.ListTables"})
    assert unsigned.json()["__type"].endswith("#MissingAuthenticationTokenException")


def test_a_cluster_reports_the_keys_of_a_dead_node_as_unprocessed(cluster, tmp_path):
    a, b = cluster.add_nodes("ab")
    a.cli("table", "create", "things", "--replicas", 1, "--partitions", 4)
    keys = [{"id": {"S": str(number)}} for number in range(40)]
    load(a, tmp_path, keys)
    clusters.settle(a)
    dynamodb = connect(a)
    assert "ConsistentRead" in refusal(
        dynamodb.get_item, TableName="things", Key=A, ConsistentRead=True
    )
    b.kill()
    reply = dynamodb.batch_get_item(RequestItems={"things": {"Keys": keys}})
    found, left = reply["Responses"]["things"], reply["UnprocessedKeys"]["things"]["Keys"]
    assert found
    assert sorted(found + left, key=keys.index) == keys
    assert refusal(dynamodb.get_item, TableName="things", Key=left[0]).startswith(
        "InternalServerError"
    )
    assert refusal(dynamodb.batch_get_item, RequestItems={"things": {"Keys": left}}).startswith(
        "Internal"
    )


def test_verify_against_an_export(either):
    def compare(source, status):
        result = either.run("verify", "--against", source, "--key", "id", "--json", status=status)
        return list(json.loads(result.stdout).values())[:4], result.stderr

    either.run("import", full(either, [ALL_TYPES, item("b", 2), item("c", 3)]), "--key", "id")
    reordered = dict(reversed((ALL_TYPES | {"ss": {"SS": ["y", "x"]}}).items()))
    assert compare(full(either, [item("c", 3), reordered, item("b", 2)], "same"), 0)[0] == [
        3,
        0,
        0,
        0,
    ]
    swapped = ALL_TYPES | {"list": {"L": ALL_TYPES["list"]["L"][::-1]}}
    counts, said = compare(full(either, [swapped, item("b", 2), item("d", 4)], "other"), 1)
    assert counts == [1, 1, 1, 1]
    assert '"d" is only in the sources' in said
    assert compare(incremental(either, "changes", 1, {"b": 2, "c": None, "e": None}), 1)[0] == [
        1,
        0,
        0,
        1,
    ]
    built = either.folder / "built"
    harness.run(
        "build", "-", "--out", built, "--compression", "zstd", stdin=either.run("export").stdout
    )
    assert either.run("verify", "--against", built).stdout.startswith("3 equal, 0 different")


def test_a_value_that_is_no_item_is_an_error(server, dynamodb):
    server.write({"a": {"id": "a"}}, "things")
    assert "no DynamoDB item" in refusal(dynamodb.get_item, TableName="things", Key=A)


def test_the_aws_command_line(server, dynamodb):
    keys = {"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b", "AWS_DEFAULT_REGION": "local"}
    command = [
        shutil.which("aws") or unavailable("awscli is not installed"),
        "--endpoint-url",
        server.url,
    ]
    command += ["dynamodb", "get-item", "--table-name", "things", "--key", json.dumps(A)]
    output = subprocess.check_output(command, env=harness.environment(keys))
    assert json.loads(output) == {"Item": ALL_TYPES}

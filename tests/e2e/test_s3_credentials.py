"""Each source of credentials, against mocks on loopback."""

import contextlib
import json
import time
from urllib.parse import parse_qs

import pytest
from botocore.credentials import Credentials

import harness
from s3_mock import KEY_ID, SECRET, LoopbackServer, Reply, error
from stores import as_lines

SOURCE = "s3://bucket/a.jsonl"
ROLE = "arn:aws:iam::123456789012:role/reader"
PROOF = "proof+of/identity="


class Roles(LoopbackServer):
    """STS, a container's endpoint and an instance's. Each grant is a new identity of `s3`."""

    def __init__(self, s3):
        super().__init__()
        self.s3 = s3
        self.grants = 0
        self.lifetime = 3600
        self.failure = None
        self.proof = PROOF

    def grant(self, token_name):
        self.grants += 1
        identity = Credentials(f"ROLE{self.grants}", f"secret{self.grants}", f"t/{self.grants}+=")
        self.s3.identities[identity.access_key] = identity
        expiry = time.gmtime(time.time() + self.lifetime)
        return {
            "AccessKeyId": identity.access_key,
            "SecretAccessKey": identity.secret_key,
            token_name: identity.token,
            "Expiration": time.strftime("%Y-%m-%dT%H:%M:%SZ", expiry),
        }

    def answer(self, request):
        if self.failure:
            return self.failure
        if request.method == "POST":
            return self.web_identity(parse_qs(request.body.decode()))
        if (request.method, request.path) == ("PUT", "/latest/api/token"):
            asked_properly = "x-aws-ec2-metadata-token-ttl-seconds" in request.headers
            return Reply(body=self.proof.encode()) if asked_properly else Reply(400)
        header = "authorization" if request.path == "/container" else "x-aws-ec2-metadata-token"
        if request.headers[header] != self.proof:
            return Reply(401)
        if request.path == "/latest/meta-data/iam/security-credentials/":
            return Reply(body=b"reader\n")
        if request.path in ("/container", "/latest/meta-data/iam/security-credentials/reader"):
            return Reply(body=json.dumps(self.grant("Token")).encode())
        return Reply(404)

    def web_identity(self, form):
        asked = [form[name][0] for name in ("Action", "RoleArn", "WebIdentityToken")]
        if asked != ["AssumeRoleWithWebIdentity", ROLE, self.proof]:
            refusal = error(400, "InvalidIdentityToken", f"{asked[2]} is no good")
            return Reply(400, b"<ErrorResponse>" + refusal.body + b"</ErrorResponse>")
        xml = "".join(f"<{k}>{v}</{k}>" for k, v in self.grant("SessionToken").items())
        for name in ("Credentials", f"{asked[0]}Result", f"{asked[0]}Response"):
            xml = f"<{name}>{xml}</{name}>"
        return Reply(body=xml.encode())


@pytest.fixture
def endpoint(s3):
    """Variables that lead to the mock, but hold no credentials."""
    s3.objects["a.jsonl"] = as_lines({"a": 1}).encode()
    return {"AWS_ENDPOINT_URL": s3.url}


@pytest.fixture
def roles(s3):
    with contextlib.closing(Roles(s3)) as mock:
        yield mock


@pytest.fixture
def role_envs(endpoint, roles, store):
    token_file = str(store.file("token", PROOF + "\n"))
    container = {"AWS_CONTAINER_CREDENTIALS_FULL_URI": roles.url + "/container"}
    sources = {
        "web identity": {
            "AWS_WEB_IDENTITY_TOKEN_FILE": token_file,
            "AWS_ROLE_ARN": ROLE,
            "AWS_ENDPOINT_URL_STS": roles.url,
        },
        "container": container | {"AWS_CONTAINER_AUTHORIZATION_TOKEN": PROOF},
        "pod": container | {"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": token_file},
        "instance": {
            "AWS_EC2_METADATA_DISABLED": "false",
            "AWS_EC2_METADATA_SERVICE_ENDPOINT": roles.url,
        },
    }
    return {name: endpoint | variables for name, variables in sources.items()}


def identities_used(s3):
    return {request.key_id for request in s3.requests}


@pytest.mark.parametrize("source", ["web identity", "container", "pod", "instance"])
def test_a_role_is_asked_for_once(store, s3, roles, role_envs, source):
    store.run("import", SOURCE, env=role_envs[source])
    assert store.contents() == {"a": 1}
    assert identities_used(s3) == {"ROLE1"}


@pytest.mark.parametrize("source", ["web identity", "container", "instance"])
def test_a_role_is_renewed_before_it_expires(start_server, s3, roles, role_envs, source):
    roles.lifetime = 2
    server = start_server("--objects", "s3://bucket/store", env=role_envs[source])
    harness.wait_until(lambda: server.write({"a": 1}) and roles.grants > 1, "it is renewed")
    assert "ROLE2" in identities_used(s3)


def test_an_expired_token_is_replaced_using_the_rotated_file(
    start_server, store, s3, roles, role_envs
):
    server = start_server("--objects", "s3://bucket/store", env=role_envs["web identity"])
    roles.proof = "rotated"
    store.file("token", "rotated")
    s3.fail("any", error(400, "ExpiredToken"), times=99, when=lambda each: each.key_id == "ROLE1")
    server.write({"a": 1})
    assert roles.grants == 2


def test_a_failed_renewal_leaves_valid_credentials_in_use(start_server, s3, roles, role_envs):
    roles.lifetime = 6
    server = start_server("--objects", "s3://bucket/store", env=role_envs["container"])
    roles.failure = Reply(500)
    harness.wait_until(lambda: server.write({"a": 1}) and len(roles.requests) > 1, "it tries")
    assert identities_used(s3) == {"ROLE1"}


@pytest.mark.parametrize("source", ["web identity", "container"])
def test_a_refused_role_is_final_and_quotes_no_token(store, s3, roles, role_envs, source):
    roles.proof = "another"
    message = store.refuses("import", SOURCE, env=role_envs["instance"] | role_envs[source])
    assert f"cannot get credentials from the {source}" in message
    assert PROOF not in message
    assert s3.requests == []


def test_variables_come_before_roles(store, s3, roles, role_envs):
    s3.identities[KEY_ID] = Credentials(KEY_ID, SECRET, "session/token+=")
    env = role_envs["web identity"] | s3.env | {"AWS_SESSION_TOKEN": "session/token+="}
    store.run("import", SOURCE, env=env)
    assert roles.requests == []


def test_a_disabled_metadata_service_is_left_alone(store, roles, role_envs):
    env = role_envs["instance"] | {"AWS_EC2_METADATA_DISABLED": "true"}
    assert "found no AWS credentials" in store.refuses("import", SOURCE, env=env)
    assert roles.requests == []


def test_an_instance_without_a_role_has_no_credentials(store, roles, role_envs):
    roles.failure = Reply(404)
    assert "found no AWS credentials" in store.refuses("import", SOURCE, env=role_envs["instance"])


def test_a_public_bucket_is_read_unsigned(store, s3, endpoint):
    s3.public = True
    store.run("import", SOURCE, env=endpoint | {"AWS_NO_SIGN_REQUEST": "true"})
    assert not any("authorization" in request.headers for request in s3.requests)


@pytest.fixture
def home(store, endpoint):
    """Profiles in the usual place, as an editor on Windows saves them."""
    credentials = f"""\ufeff[default]
aws_access_key_id = {KEY_ID}
# aws_access_key_id = OLD
aws_secret_access_key={SECRET}

[work]
aws_access_key_id = WORK
aws_secret_access_key = work-secret
"""
    config = """[profile work]
region = eu-north-1
s3 =
  region = not-this
[profile assumed]
role_arn = arn:aws:iam::1:role/other
source_profile = default
"""
    store.file(".aws/credentials", credentials.replace("\n", "\r\n"))
    store.file(".aws/config", config)
    usual_files = {"AWS_CONFIG_FILE": "", "AWS_SHARED_CREDENTIALS_FILE": ""}
    return endpoint | usual_files | {"HOME": str(store.folder)}


def test_the_default_profile(store, s3, home):
    store.run("import", SOURCE, env=home)
    assert identities_used(s3) == {KEY_ID}


def test_a_named_profile_brings_its_region(store, s3, home):
    s3.identities["WORK"] = Credentials("WORK", "work-secret")
    s3.region = "eu-north-1"
    store.run("import", SOURCE, env=home | {"AWS_PROFILE": "work"})
    assert identities_used(s3) == {"WORK"}
    assert all("/eu-north-1/" in each.headers["authorization"] for each in s3.requests)


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"AWS_PROFILE": "absent"}, 'the profile "absent" is in neither'),
        ({"AWS_PROFILE": "assumed"}, "role_arn is not supported"),
        ({"AWS_ACCESS_KEY_ID": KEY_ID}, "AWS_SECRET_ACCESS_KEY is not set"),
    ],
)
def test_another_identity_is_never_used_instead(store, s3, home, variables, words):
    assert words in store.refuses("import", SOURCE, env=home | variables)
    assert s3.requests == []

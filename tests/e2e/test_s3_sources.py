"""Reading and writing S3: against a real server, and against a mock that misbehaves."""

import contextlib
import gzip
import signal
import subprocess

import pytest

import harness
import s3_mock
from s3_mock import SECRET, Reply, error, flipped, shortened, stalled, truncated
from stores import as_lines, large_values

AWKWARD_KEYS = [
    "a b",
    "a+b",
    "a%20b",
    "100%",
    "a&b=c?d#e",
    "é/日本語/🙂",
    "<x>'\"",
    "~!$()*,;:@[]^`{|}",
    "trailing ",
]
SMALL = {"a": 1, "b": 2}
LARGE = large_values(11)  # Three ranges to read, and two parts to write.
ONCE = {"AWS_MAX_ATTEMPTS": "1"}
TWICE = {"AWS_MAX_ATTEMPTS": "2"}


def later_range(request):
    return "if-match" in request.headers


def later_page(request):
    return "continuation-token" in request.query


@pytest.fixture
def large(s3):
    s3.objects["large.jsonl"] = as_lines(LARGE).encode()
    return "s3://bucket/large.jsonl"


@pytest.fixture
def small(s3):
    s3.objects["small.jsonl"] = as_lines(SMALL).encode()
    return "s3://bucket/small.jsonl"


def test_a_real_server_accepts_the_signatures_of_awkward_keys(store, bucket):
    files = {key: key.encode() for key in AWKWARD_KEYS} | {"empty": b""}
    for key, content in files.items():
        bucket.put(f"in +&=/{key}", content)
    store.run("import", f"{bucket.url}/in +&=", "--format", "files", env=bucket.env)
    assert store.bytes_contents() == files


def test_a_real_server_refuses_a_wrong_secret(store, bucket):
    bucket.put("a.jsonl", as_lines(SMALL))
    wrong = bucket.env | {"AWS_SECRET_ACCESS_KEY": "not-the-secret"}
    message = store.refuses("import", f"{bucket.url}/a.jsonl", env=wrong)
    assert "SignatureDoesNotMatch" in message
    assert "not-the-secret" not in message


def test_a_build_goes_through_a_real_server_in_parts_and_ranges(either, cobble, bucket):
    out = f"{bucket.url}/{''.join(AWKWARD_KEYS)}x"
    cobble("build", "-", "--out", out, "--partitions", 1, stdin=as_lines(LARGE), env=bucket.env)
    assert any(listed["ETag"].endswith('-2"') for listed in bucket.list())
    either.run("import", out, env=bucket.env)
    assert either.contents() == LARGE


def test_signatures_are_botocores_also_for_keys_that_look_like_paths(store, s3):
    files = {
        key: key.encode() for key in [*AWKWARD_KEYS, "a//b", "a/./b", "a/../b", "a\tb\nc", " "]
    }
    s3.objects = {f"in/{key}": content for key, content in files.items()}
    s3.page_size = 4
    store.run("import", "s3://bucket/in", "--format", "files", env=s3.env)
    assert store.bytes_contents() == files


def test_a_prefix_is_a_directory(store, s3):
    s3.objects = {
        "day": b"",
        "day/": b"",
        "day/_SUCCESS": b"",
        "day/one.jsonl.gz": gzip.compress(as_lines({"a": 1}).encode()),
        "day/more/two.csv": b"key,n\nb,2\n",
        "day2/other.jsonl": as_lines({"other": 3}).encode(),
    }
    store.run("import", "s3://bucket/day", env=s3.env)
    assert store.contents() == {"a": 1, "b": {"key": "b", "n": "2"}}


def test_one_object_needs_no_right_to_list(store, s3, small):
    s3.fail("list", error(403, "AccessDenied"), times=99)
    store.run("import", small, env=s3.env)
    assert store.contents() == SMALL


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("s3://bucket/absent", "no object at or below s3://bucket/absent"),
        ("s3://other/a", "NoSuchBucket"),
        ("s3://", "not the name of a bucket"),
        ("s3://id:hunter2@bucket/a", "credentials and the endpoint go in AWS_*"),
        ("gs://bucket/a", "gs:// is not supported"),
    ],
)
def test_a_wrong_source_is_named(store, s3, source, words):
    message = store.refuses("import", source, env=s3.env)
    assert words in message
    assert "hunter2" not in message


def test_ranges_are_pinned_to_one_version(store, s3, large):
    def then_replaced(reply):
        s3.objects["large.jsonl"] = as_lines(large_values(11, seed=1)).encode()
        return reply

    s3.fail("get", then_replaced)
    assert "replaced while it was being read" in store.refuses("import", large, env=s3.env)
    assert store.tables() == {}


def test_a_server_that_ignores_ranges_is_read_whole(store, s3, large):
    s3.fail("get", Reply(body=s3.objects["large.jsonl"]))
    store.run("import", large, env=s3.env)
    assert store.contents() == LARGE


READ_FAULTS = {
    "truncated": truncated,
    "shortened": shortened,
    "stalled": stalled,
    "throttled": error(503, "SlowDown"),
    "error as 200": error(200, "InternalError"),
}


@pytest.mark.parametrize("fault", READ_FAULTS)
def test_a_failed_range_is_fetched_again(store, s3, large, fault):
    s3.fail("get", READ_FAULTS[fault], when=later_range)
    store.run("import", large, env=s3.env | {"COBBLE_S3_STALL_SECONDS": "1"})
    assert store.contents() == LARGE
    assert len(s3.seen("get")) >= 4


@pytest.mark.parametrize("fault", READ_FAULTS)
def test_a_read_that_keeps_failing_changes_nothing(store, s3, small, fault):
    s3.fail("get", READ_FAULTS[fault], times=99)
    message = store.refuses("import", small, env=s3.env | TWICE | {"COBBLE_S3_STALL_SECONDS": "1"})
    assert f"cannot read {small}" in message
    assert len(s3.seen("get")) == 2
    assert store.tables() == {}


def test_damage_on_a_plain_connection_is_found_by_the_etag(store, s3, large):
    s3.fail("get", flipped, when=later_range)
    assert "its ETag is" in store.refuses("import", large, env=s3.env)
    assert store.tables() == {}


def test_a_refusal_is_not_retried(store, s3, small):
    s3.fail("get", error(403, "AccessDenied", f"not with {SECRET}"))
    message = store.refuses("import", small, env=s3.env)
    assert "403" in message and "AccessDenied" in message
    assert SECRET not in message
    assert len(s3.seen("get")) == 1


LIST_FAULTS = {
    "internal error": error(500, "InternalError"),
    "error as 200": error(200, "InternalError"),
    "broken XML": shortened,
    "no way on": Reply(
        body=b"<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>"
    ),
}


@pytest.mark.parametrize("fault", LIST_FAULTS)
def test_a_failure_on_a_later_page_never_shortens_the_list(store, s3, fault):
    s3.objects = {f"in/{n}.jsonl": as_lines({f"k{n}": n}).encode() for n in range(5)}
    s3.page_size = 2
    s3.fail("list", LIST_FAULTS[fault], times=3, when=later_page)
    assert "cannot list s3://bucket/in/" in store.refuses(
        "import", "s3://bucket/in/", env=s3.env | TWICE
    )
    assert store.tables() == {}
    store.run("import", "s3://bucket/in/", env=s3.env)
    assert store.contents() == {f"k{n}": n for n in range(5)}


def test_the_buckets_region_is_learned_once_and_no_redirect_is_followed(store, s3, small):
    s3.region = "eu-west-3"
    store.run("import", small, env=s3.env | ONCE)
    assert store.contents() == SMALL
    assert sum("/us-east-1/" in each.headers["authorization"] for each in s3.requests) == 1
    assert {each.path for each in s3.requests} == {"/bucket/small.jsonl"}


def test_a_signal_ends_a_stalled_download(store, s3, small):
    s3.fail("get", stalled)
    env = s3.env | {"COBBLE_S3_STALL_SECONDS": "3600"}
    process = store.spawn("import", small, env=env, stderr=subprocess.PIPE, text=True)
    harness.wait_until(lambda: s3.seen("get"), "the download begins")
    process.send_signal(signal.SIGTERM)
    assert "stopped, and changed nothing" in process.communicate(timeout=harness.PATIENCE / 2)[1]


def build_large(env, status=0):
    arguments = ["build", "-", "--out", "s3://bucket/out", "--partitions", 1]
    return harness.run(*arguments, stdin=as_lines(LARGE), env=env, status=status)


@pytest.mark.parametrize(
    ("operation", "fault"),
    [
        ("begin", error(200, "InternalError")),
        ("part", error(503, "SlowDown")),
        ("part", error(400, "XAmzContentSHA256Mismatch")),
        ("complete", error(200, "InternalError")),
        ("complete", truncated),  # It took effect, so the next attempt finds no such upload.
        ("put", error(200, "InternalError")),
    ],
)
def test_an_upload_outlasts_a_fault(store, s3, operation, fault):
    s3.fail(operation, fault)
    build_large(s3.env)
    assert s3.faults[0]["left"] == 0
    assert s3.uploads == {}
    store.run("import", "s3://bucket/out", env=s3.env)
    assert store.contents() == LARGE


@pytest.mark.parametrize(
    ("operation", "fault"),
    [
        ("part", error(500, "InternalError")),
        ("complete", error(200, "InternalError")),
        ("complete", error(404, "NoSuchUpload")),
    ],
)
def test_a_failed_upload_is_aborted(s3, operation, fault):
    s3.fail(operation, fault, times=99)
    assert "cannot write s3://bucket/out/" in build_large(s3.env | TWICE, status=1).stderr
    assert s3.seen("abort")
    assert s3.uploads == {}
    assert s3.objects == {}


@pytest.mark.parametrize(
    ("name", "trusted"), [("IP:127.0.0.1", True), ("DNS:other.invalid", False)]
)
def test_tls_needs_a_trusted_certificate_for_this_host(store, tmp_path, name, trusted):
    pem = tmp_path / "server.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    subprocess.run(
        [*request.split(), "-addext", f"subjectAltName={name}", "-keyout", pem, "-out", pem],
        capture_output=True,
        check=True,
    )
    with contextlib.closing(s3_mock.MockS3(pem)) as s3:
        s3.objects["a.jsonl"] = as_lines(SMALL).encode()
        command = ["import", "s3://bucket/a.jsonl"]
        assert "certificate cannot be verified" in store.refuses(*command, env=s3.env)
        assert s3.requests == []
        store.run(*command, env=s3.env | {"AWS_CA_BUNDLE": str(pem)}, status=0 if trusted else 1)
        assert bool(s3.requests) == trusted


def test_the_binary_does_not_depend_on_libcurl():
    needed = subprocess.run(["ldd", harness.BINARY], capture_output=True, text=True, check=True)
    assert "libc.so" in needed.stdout
    assert "curl" not in needed.stdout

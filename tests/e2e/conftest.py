"""Fixtures for tests of the real binary: COBBLE_BINARY, by default build/cobble."""

import contextlib
import os

import pytest

pytest.register_assert_rewrite("clusters", "harness", "stores")

import clusters  # noqa: E402
import harness  # noqa: E402
import minio_server  # noqa: E402
import postgres_server  # noqa: E402
import s3_mock  # noqa: E402
import stores  # noqa: E402

# The same isolation from AWS for this process, and for whatever it starts by other means.
for name in [name for name in os.environ if name.startswith("AWS_")]:
    del os.environ[name]
os.environ.update(harness.NO_AWS)


@pytest.fixture
def cobble():
    """Runs a command: `cobble("status", "--data", path, status=0)`."""
    return harness.run


@pytest.fixture
def start_server(tmp_path):
    """Starts servers: `start_server("--io", "pread", token="secret", data=path)`.

    One that the test has neither stopped nor killed must still stop cleanly afterwards.
    """

    def stop(server):
        if server.process:
            server.stop()

    with contextlib.ExitStack() as stack:
        servers = []

        def start(*options, data=None, **settings):
            server = harness.Server(data or tmp_path / f"data{len(servers)}", *options, **settings)
            servers.append(server)
            stack.callback(stop, server)
            return server.start()

        yield start


@pytest.fixture
def server(start_server):
    """A server with default options and no tables."""
    return start_server()


@pytest.fixture
def store(tmp_path):
    """A data directory that commands open themselves."""
    return stores.Store(tmp_path)


@pytest.fixture(params=["data", "url"])
def either(request, tmp_path, start_server):
    """Runs the test through --data, and again through --url."""
    return stores.Store(tmp_path, start_server() if request.param == "url" else None)


@pytest.fixture
def s3():
    """A mock of S3. Commands reach it with `env=s3.env`."""
    with contextlib.closing(s3_mock.MockS3()) as mock:
        yield mock


@pytest.fixture(scope="session")
def minio_url(tmp_path_factory):
    with minio_server.running(tmp_path_factory.mktemp("minio")) as url:
        yield url


@pytest.fixture
def bucket(minio_url):
    """A new bucket of a real server. Commands reach it with `env=bucket.env`."""
    return minio_server.Bucket(minio_url)


@pytest.fixture(scope="session")
def postgres():
    with contextlib.closing(postgres_server.Postgres()) as server:
        yield server.start()


@pytest.fixture
def new_cluster(postgres, tmp_path_factory):
    """Makes clusters with no processes yet: `new_cluster("s3://bucket/prefix", env)`."""
    with contextlib.ExitStack() as stack:

        def make(*settings):
            folder = tmp_path_factory.mktemp("cluster")
            made = clusters.Cluster(folder, postgres.new_database(), *settings)
            return stack.enter_context(contextlib.closing(made))

        yield make


@pytest.fixture
def cluster(new_cluster):
    """One that keeps its objects in a directory."""
    return new_cluster()

"""A real S3 server on loopback, which verifies signatures."""

import contextlib
import socket
import subprocess
import urllib.request
import uuid

import botocore.session

import harness
from programs import conda_program
from s3_mock import KEY_ID, SECRET


class Bucket:
    def __init__(self, url):
        self.env = {
            "AWS_ENDPOINT_URL": url,
            "AWS_ACCESS_KEY_ID": KEY_ID,
            "AWS_SECRET_ACCESS_KEY": SECRET,
        }
        self.client = botocore.session.get_session().create_client(
            "s3",
            "us-east-1",
            endpoint_url=url,
            aws_access_key_id=KEY_ID,
            aws_secret_access_key=SECRET,
        )
        self.name = f"cobble-{uuid.uuid4()}"
        self.url = f"s3://{self.name}"
        self.client.create_bucket(Bucket=self.name)

    def put(self, key, content):
        self.client.put_object(Bucket=self.name, Key=key, Body=content)

    def list(self):
        return self.client.list_objects_v2(Bucket=self.name).get("Contents", [])


@contextlib.contextmanager
def running(folder):
    """Gives its URL."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    settings = {
        "HOME": str(folder),
        "MINIO_ROOT_USER": KEY_ID,
        "MINIO_ROOT_PASSWORD": SECRET,
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_CALLHOME_ENABLE": "off",
    }
    program = conda_program("minio-server", "minio")
    command = [program, "server", "--quiet", "--address", address, folder / "data"]
    log = folder / "log"
    with log.open("wb") as output:
        process = subprocess.Popen(command, env=settings, stdout=output, stderr=output)

    def ready():
        assert process.poll() is None, log.read_text()
        with contextlib.suppress(OSError):
            url = f"http://{address}/minio/health/cluster"
            with urllib.request.urlopen(url, timeout=harness.PATIENCE):
                return True
        return False

    try:
        harness.wait_until(ready, "MinIO is ready")
        yield f"http://{address}"
    finally:
        process.kill()
        process.wait()

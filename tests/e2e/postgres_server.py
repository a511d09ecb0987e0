"""A real PostgreSQL on loopback."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import harness

PASSWORD = "password-of-the-tests"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Postgres:
    """Its files lie apart from the test's, where the user that it runs as can reach them."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="cobble-postgres-"))
        self.port = free_port()
        self.process = None

    def start(self):
        log = self.folder / "log"
        command = [harness.ROOT / "scripts" / "postgres", self.folder, self.port, "-c", "fsync=off"]
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                list(map(str, command)),
                env=os.environ | {"PGPASSWORD": PASSWORD},
                stdout=output,
                stderr=output,
            )

        def ready():
            assert self.process.poll() is None, log.read_text()
            return "ready to accept connections" in log.read_text()

        harness.wait_until(ready, "PostgreSQL is ready")
        return self

    def stop(self, how=signal.SIGINT):
        """SIGQUIT is a crash."""
        self.process.send_signal(how)
        self.process.wait(harness.PATIENCE)
        self.process = None

    def url(self, database="postgres"):
        return f"postgres://cobble:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def sql(self, statement, url=None):
        command = ["psql", "-XAtq", "-v", "ON_ERROR_STOP=1", "-c", statement, url or self.url()]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        self.sql(f"CREATE DATABASE {name}")
        return self.url(name)

    @contextlib.contextmanager
    def stopped(self, how=signal.SIGINT):
        self.stop(how)
        try:
            yield
        finally:
            self.start()

    def close(self):
        if self.process:
            self.stop(signal.SIGQUIT)
        shutil.rmtree(self.folder)


def save(url):
    """A function that puts the database back to how it is now, in one transaction."""
    dump = subprocess.run(["pg_dump", "--clean", url], check=True, capture_output=True).stdout
    restore = ["psql", "-Xq", "--single-transaction", "-v", "ON_ERROR_STOP=1", "-f", "-", url]
    return lambda: subprocess.run(restore, input=dump, check=True, capture_output=True)

"""What scripts/package makes."""

import re
import subprocess
import sys

import pytest

import harness


def output_of(*command, **options):
    return subprocess.check_output(list(map(str, command)), text=True, **options)


@pytest.fixture(scope="module")
def packages():
    listing = output_of(harness.ROOT / "scripts" / "package", env=harness.environment())
    return {path.rsplit(".", 1)[1]: path for path in listing.splitlines()}


def test_the_service_of_the_deb_starts_with_its_configuration(packages, tmp_path, start_server):
    output_of("dpkg-deb", "--extract", packages["deb"], tmp_path)
    unit = (tmp_path / "lib/systemd/system/cobble.service").read_text()
    program, configuration = re.search(r"ExecStart=/(\S+) serve --config /(\S+)", unit).groups()
    assert output_of(tmp_path / program, "--version") == harness.run("--version").stdout
    assert start_server("--config", tmp_path / configuration).get("/readyz").status == 200
    # Every Debian system has these.
    needs = output_of("dpkg-deb", "--field", packages["deb"], "Depends")
    assert set(re.findall(r"[a-z][\w+-]+", re.sub(r"\(.*?\)", "", needs))) == {"libc6", "passwd"}


def test_the_tarball_runs_from_anywhere(packages, tmp_path):
    output_of("tar", "-xf", packages["gz"], "-C", tmp_path)
    [folder] = tmp_path.iterdir()
    sample = harness.ROOT / "examples" / "sample.jsonl"
    assert "6 records" in output_of(
        folder / "bin/cobble", "import", sample, "--data", tmp_path / "data"
    )
    assert (folder / "bin/cobble-server").exists()


def test_pip_installs_the_typed_client(packages, tmp_path, server):
    server.write({"a": 1})
    output_of(
        sys.executable,
        "-m",
        "pip",
        "install",
        "-q",
        "--no-index",
        "--target",
        tmp_path / "site",
        packages["whl"],
    )
    assert (tmp_path / "site/cobble/py.typed").exists()
    program = f"import cobble; print(cobble.connect('{server.url}').table().batch_get(['a']))"
    assert (
        output_of(
            sys.executable, "-S", "-c", program, cwd=tmp_path / "site", env=harness.environment()
        )
        == "[b'1']\n"
    )

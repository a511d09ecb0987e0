"""Programs that some tests need and a machine may lack. Under CI, lacking one is a failure."""

import functools
import os
import subprocess

import pytest

from harness import ROOT


def unavailable(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@functools.cache
def _fetch(*arguments):
    command = [ROOT / "scripts" / "conda-program", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def conda_program(package, program=None):
    """The path of a program on PATH or from conda-forge: `conda_program("seaweedfs", "weed")`."""
    result = _fetch(package, *([program] if program else []))
    if result.returncode != 0:
        unavailable(result.stderr.strip())
    return result.stdout.strip()

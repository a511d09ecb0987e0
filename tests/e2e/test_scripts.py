"""The scripts: serving from a clone, installing only what is missing, and lint's own checks."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys

import pytest

from harness import PATIENCE, ROOT, environment, wait_until
from programs import unavailable

SCRIPTS = ROOT / "scripts"


def call(*command, status=0, env=None, cwd=None):
    result = subprocess.run(
        list(map(str, command)),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        env=environment(env),
        cwd=cwd,
        check=False,
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result


def write_files(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def fake_programs(directory, programs):
    """An environment in which these shell programs come first on PATH."""
    write_files(directory / "bin", {name: f"#!/bin/sh\n{body}" for name, body in programs.items()})
    for name in programs:
        (directory / "bin" / name).chmod(0o755)
    return {"PATH": f"{directory / 'bin'}:{os.environ['PATH']}"}


@contextlib.contextmanager
def serving(directory, *options, env=None):
    """Runs scripts/run in `directory`, and gives the curl line that it prints."""
    log = directory / "log"
    # Everything is built and installed already; a test must not change that.
    stubs = fake_programs(directory, {"cmake": "", "dpkg-query": "echo installed"})
    with log.open("w") as output:
        process = subprocess.Popen(
            [SCRIPTS / "run", "--listen", "127.0.0.1:0", *options],
            stdout=output,
            stderr=output,
            env=environment(stubs | (env or {})),
            cwd=directory,
        )

    def curl_line():
        assert process.poll() is None, log.read_text()
        return re.search(r"^(curl .*)\n", log.read_text(), re.MULTILINE)

    try:
        yield wait_until(curl_line, "it prints a curl line")[1]
        process.send_signal(signal.SIGTERM)
        assert process.wait(PATIENCE) == 0, log.read_text()
    finally:
        process.kill()
        process.wait()


def follow(curl_line, env=None):
    return json.loads(call("sh", "-c", curl_line + " --fail --noproxy '*'", env=env).stdout)


def titles(reply):
    return [result["value"]["title"] for result in reply["results"]]


def test_run_loads_the_sample_on_the_first_start_only(tmp_path, cobble):
    data = tmp_path / "cobble-data"
    for _ in range(2):
        with serving(tmp_path) as curl_line:
            assert titles(follow(curl_line)) == ["Granite", "Basalt"]
    cobble("table", "drop", "sample", "--data", data)
    with serving(tmp_path) as curl_line:
        assert follow(curl_line)["tables"] == []


@pytest.mark.parametrize("option", ["--token", "--read-token"])
def test_run_honours_the_options_of_serve(tmp_path, option):
    tokens = {"--token": "writer"} | {option: "it's$HOME"}
    with serving(tmp_path, "--data=my data", *(f"{k}={v}" for k, v in tokens.items())) as curl_line:
        assert titles(follow(curl_line)) == ["Granite", "Basalt"]
    assert (tmp_path / "my data").is_dir()
    assert not (tmp_path / "cobble-data").exists()


def test_run_does_not_print_a_token_from_the_environment(tmp_path):
    variables = {"COBBLE_TOKEN": "hush-hush", "COBBLE_DATA": str(tmp_path / "elsewhere")}
    with serving(tmp_path, env=variables) as curl_line:
        assert titles(follow(curl_line, variables)) == ["Granite", "Basalt"]
    assert "hush-hush" not in (tmp_path / "log").read_text()


def install(directory, packages, *, user, status=0):
    """Runs install-packages where only `present` is installed. Returns apt's calls and stderr."""
    write_files(directory, {"list": packages, "calls": ""})
    programs = {
        "id": f"echo {user}",
        "sudo": "exit 1",
        "dpkg-query": '[ "$3" = present ] && echo installed',
        "apt-get": f'/usr/sbin/policy-rc.d any start; echo "$? $*" >>{directory}/calls',
    }
    env = fake_programs(directory, programs)
    result = call(SCRIPTS / "install-packages", directory / "list", status=status, env=env)
    return (directory / "calls").read_text().splitlines(), result.stderr


def test_nothing_is_asked_for_when_every_package_is_there(tmp_path):
    assert install(tmp_path, "# absent\npresent # absent\n", user=1000) == ([], "")


def test_without_root_the_missing_packages_are_named(tmp_path):
    calls, message = install(tmp_path, "present\nabsent\n", user=1000, status=1)
    assert calls == []
    assert "apt-get install --no-install-recommends absent\n" in message


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_only_missing_packages_are_installed_and_daemons_may_not_start(tmp_path):
    had_policy = os.path.exists("/usr/sbin/policy-rc.d")
    (update, installation), _ = install(tmp_path, "present\nabsent\n", user=0)
    assert update.endswith(" update")
    assert installation.endswith(" absent")
    assert "present" not in installation
    assert had_policy or installation.startswith("101 ")
    assert os.path.exists("/usr/sbin/policy-rc.d") == had_policy


def test_a_conda_program_is_installed_once_and_again_after_a_failure(tmp_path):
    micromamba = f"""
        while [ "$1" != --prefix ]; do shift; done
        mkdir -p "$2/bin" && cp /bin/true "$2/bin/tool"
        echo >>{tmp_path}/calls
        [ "$(wc -l <{tmp_path}/calls)" -gt 1 ]"""
    env = fake_programs(tmp_path, {"micromamba": micromamba}) | {"COBBLE_TOOLS": str(tmp_path)}
    command = [SCRIPTS / "conda-program", "package=1.2", "tool"]
    assert "could not install" in call(*command, env=env, status=1).stderr
    for _ in range(2):
        call(call(*command, env=env).stdout.strip())
    assert (tmp_path / "calls").read_text() == "\n\n"


@pytest.mark.parametrize(
    ("source", "include", "allowed"),
    [
        ("src/log/a.cpp", '"disk/file.hpp"', True),
        ("src/disk/a.cpp", '"file.hpp"', True),
        ("src/base/a.cpp", '"disk/file.hpp"', False),
        ("src/base/a.cpp", '"../disk/file.hpp"', False),
        ("src/unlisted/a.cpp", "<vector>", False),
        ("server/http/a.cpp", "<cobble/store.hpp>", True),
        ("server/http/a.cpp", '"../../src/disk/file.hpp"', False),
        ("bench/a.cpp", "<disk/file.hpp>", False),
        ("examples/a.cpp", '"disk/file.hpp"', False),
        ("include/cobble/a.hpp", '"disk/file.hpp"', False),
        ("tests/a.cpp", '"disk/file.hpp"', True),
    ],
)
def test_includes_run_one_way(tmp_path, source, include, allowed):
    headers = {"src/disk/file.hpp": "", "include/cobble/store.hpp": ""}
    write_files(tmp_path, headers | {source: f"#include {include}\n"})
    command = [sys.executable, SCRIPTS / "layers.py", source]
    assert (source in call(*command, cwd=tmp_path, status=int(not allowed)).stdout) != allowed


def test_clang_tidy_runs_again_exactly_when_its_verdict_could_change(tmp_path):
    if not shutil.which("clang-tidy-22"):
        unavailable("clang-tidy-22 is not installed")
    settings = "WarningsAsErrors: '*'\nHeaderFilterRegex: '.*'\nChecks: -*,modernize-use-nullptr"
    clean = {
        ".clang-tidy": settings,
        "a.cpp": '#include "a.hpp"\n#ifdef OLD\nint* old = 0;\n#endif\ntypedef int Number;\n',
        "a.hpp": "inline int* pointer = nullptr;\n",
    }

    def verdict(changes, flags="", clone="first", status=0):
        root = tmp_path / clone
        command = f"c++ -std=c++23 {flags} -c {root}/a.cpp"
        database = [{"directory": str(root), "file": f"{root}/a.cpp", "command": command}]
        write_files(root, clean | changes | {"compile_commands.json": json.dumps(database)})
        options = ["--build", ".", "--cache", tmp_path / "cache", "a.hpp"]
        result = call(sys.executable, SCRIPTS / "tidy.py", *options, cwd=root, status=status)
        return re.search(r"1 (passed|unchanged|failed)", result.stdout)[1]

    assert verdict({}) == "passed"
    assert verdict({}) == "unchanged"
    assert verdict({}, clone="second") == "unchanged"
    for _ in range(2):
        assert verdict({"a.hpp": "inline int* pointer = 0;\n"}, status=1) == "failed"
    assert verdict({".clang-tidy": settings + ",modernize-use-using"}, status=1) == "failed"
    assert verdict({}, flags="-DOLD", status=1) == "failed"
    assert verdict({"a.hpp": '#include "absent.hpp"\n'}, status=1) == "failed"

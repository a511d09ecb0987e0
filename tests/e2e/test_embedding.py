"""The library in other people's programs: the examples, both ways to link it, and its manners."""

import json
import os
import re
import shutil
import subprocess

import pytest

from harness import BINARY, ROOT, environment

BUILD = BINARY.parent
SAMPLE = ROOT / "examples" / "sample.jsonl"
HOST_PROJECT = ROOT / "tests" / "e2e" / "embedding"


def call(*command, status=0, env=None):
    result = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, env=environment(env), check=False
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result


def printed_values(output):
    pairs = (line.split(": ", 1) for line in output.splitlines() if ": " in line)
    return {key: None if value == "missing" else json.loads(value) for key, value in pairs}


def sample_value(key):
    records = map(json.loads, SAMPLE.read_text().splitlines())
    return next(record["value"] for record in records if record["key"] == key)


def build_and_run_host(build, scratch, *options):
    examples = shutil.copytree(ROOT / "examples", scratch / "examples")
    call(
        "cmake", "-S", HOST_PROJECT, "-B", build, "-G", "Ninja", f"-DEXAMPLES={examples}", *options
    )
    call("cmake", "--build", build, "--parallel", len(os.sched_getaffinity(0)))
    result = call(build / "host", scratch)
    # The program reports any change to its signals and settings. The library itself says nothing.
    assert (result.stdout, result.stderr) == ("done\n", "")
    assert "imported 6 records" in call(build / "embedded", scratch / "example", SAMPLE).stdout
    assert (
        "very hard"
        in call(build / "retrieval", scratch / "quarries", "How hard is quarry 17's basalt?").stdout
    )


def test_the_embedded_example_imports_writes_and_reads(tmp_path):
    output = call(BUILD / "example-embedded", tmp_path / "data", SAMPLE).stdout
    assert output.startswith("imported 6 records\n")
    assert printed_values(output) == {
        "flint": sample_value("flint"),
        "marble": {"title": "Marble", "kind": "metamorphic"},
        "cheese": None,
    }


def test_the_client_example_reads_from_a_server(start_server):
    server = start_server(token="secret")
    server.cli("import", SAMPLE, "--table", "sample")
    command = [BUILD / "example-client", server.url, "sample", "slate", "cheese"]
    output = call(*command, env={"COBBLE_TOKEN": "secret"}).stdout
    assert printed_values(output) == {"slate": sample_value("slate"), "cheese": None}
    assert call(*command, status=1).stderr.startswith("unauthorized: ")


def test_find_package_links_an_installation_that_was_moved(tmp_path):
    call("cmake", "--install", BUILD, "--prefix", tmp_path / "installed")
    prefix = (tmp_path / "installed").rename(tmp_path / "moved")
    build_and_run_host(tmp_path / "build", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")


def test_an_old_compiler_gets_one_message_from_the_checkout_and_the_installation(tmp_path):
    # The standard library of the compiler on PATH, but with GCC 12's release number.
    (tmp_path / "cstddef").write_text("#define _GLIBCXX_RELEASE 12\n")
    call("cmake", "--install", BUILD, "--prefix", tmp_path / "installed")
    options = [f"-DCMAKE_CXX_FLAGS=-I{tmp_path}", f"-DCMAKE_PREFIX_PATH={tmp_path / 'installed'}"]
    for project in (ROOT, HOST_PROJECT):
        build = tmp_path / f"build-{project.name}"
        errors = call("cmake", "-S", project, "-B", build, *options, status=1).stderr
        assert errors.count("CMake Error") == 1
        assert "Cobble needs GCC 16 or later" in errors


def test_only_the_presets_of_the_tests_make_warnings_errors(tmp_path):
    for preset, expected in (("release", False), ("test", True), ("release", False)):
        call("cmake", "-S", ROOT, "-B", tmp_path, "--preset", preset)
        assert ("-Werror" in (tmp_path / "build.ninja").read_text()) == expected


def test_fetch_content_builds_the_library_alone_and_imposes_no_flags(tmp_path):
    repository = tmp_path / "repository"
    for folder in ("cmake", "include", "scripts", "src", "third_party"):
        shutil.copytree(ROOT / folder, repository / folder)
    shutil.copy(ROOT / "CMakeLists.txt", repository)
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init", "-b", "main"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        call(*git, *command)
    build = tmp_path / "build"
    source = tmp_path / "clone"
    build_and_run_host(
        build,
        tmp_path,
        f"-DREPOSITORY=file://{repository}",
        f"-DCLONE={source}",
        "-DCMAKE_BUILD_TYPE=Release",
        "-DCMAKE_CXX_FLAGS_RELEASE=-O2 -DNDEBUG",
        "-DCOBBLE_WARNINGS_AS_ERRORS=ON",
        "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
    )
    entries = json.loads((build / "compile_commands.json").read_text())
    [host] = [entry for entry in entries if entry["file"].endswith("/host.cpp")]
    assert not any("/server/" in entry["file"] for entry in entries)
    assert not re.search(rf" -W| -DFMT|{re.escape(str(source / 'src'))}", host["command"])


@pytest.mark.parametrize("header", sorted(path.name for path in ROOT.glob("include/cobble/*")))
def test_a_public_header_compiles_alone_and_needs_no_other_library(header):
    path = ROOT / "include" / "cobble" / header
    for name in re.findall(r'#include [<"](.+)[>"]', path.read_text()):
        assert re.fullmatch(r"[a-z_]+|cobble/\w+\.hpp", name)
    options = ["-std=c++23", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fsyntax-only"]
    call("c++", *options, "-I", ROOT / "include", "-include", path, "-x", "c++", os.devnull)


def library_symbols(option):
    listing = call("nm", "--extern-only", "--demangle", option, BUILD / "libcobble.a").stdout
    return set(re.findall(r"^[0-9a-f ]+ \w (.+)$", listing, re.MULTILINE))


def test_the_library_brings_no_allocator():
    defined = library_symbols("--defined-only")
    assert "cobble::release()" in defined
    assert not defined & {"malloc", "calloc", "realloc", "free", "aligned_alloc", "posix_memalign"}
    operators = {name for name in defined if re.match(r"operator (new|delete)", name)}
    # The placement forms are inline, and allocate nothing.
    assert all(name.endswith(", void*)") for name in operators)


def test_the_library_calls_nothing_that_exits_prints_or_handles_signals():
    called = library_symbols("--undefined-only")
    assert "memcpy" in called
    assert not called & {
        *("exit", "_exit", "quick_exit", "signal", "sigaction", "mallopt", "setlocale", "chdir"),
        *("printf", "__printf_chk", "puts", "perror", "stdout", "std::cout", "std::cerr"),
    }

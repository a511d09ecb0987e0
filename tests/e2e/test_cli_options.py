"""Usage, and the three places that options come from."""

import json
import re
import subprocess

import pytest

from harness import BINARY, PATIENCE, environment


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "a command is needed"),
        ("table", "a command is needed"),
        ("frob", 'unknown command "frob"'),
        ("table frob", 'unknown command "frob"'),
        ("get", "needs a KEY"),
        ("get a --tabel t", 'unknown option "--tabel"'),
        ("get a --table", "--table"),
        ("get a --url u --data d", "not both"),
        ("status extra", 'unexpected argument "extra"'),
        ("table drop a b", 'unexpected argument "b"'),
        ("import f --data d --format xml", "choose from json"),
        ("import f --data d --partitions 0", "from 1 to 4096"),
        ("import f --data d --on-duplicate first", "choose from error, last"),
        ("serve --cache lots", "--cache: expected a size"),
        ("serve --cache -1", "--cache: expected a size"),
        ("serve --keep-previous 5", "--keep-previous: expected a time"),
        ("status --token é", "printable ASCII"),
        ("serve --read-token r", "--token"),
        ("--url u serve", "serve takes no --url"),
    ],
)
def test_wrong_usage_exits_with_2_and_touches_nothing(cobble, tmp_path, words, cause):
    result = cobble(*words.split(), status=2, cwd=tmp_path)
    assert cause in result.stderr
    assert not result.stdout
    assert not list(tmp_path.iterdir())


def test_an_empty_token_is_not_taken_for_none(cobble, tmp_path):
    assert "empty" in cobble("serve", "--token", "", status=2, cwd=tmp_path).stderr


def test_help_and_version(cobble):
    assert re.fullmatch(r"cobble \d+\.\d+\.\d+\n", cobble("--version").stdout)
    assert "verify" in cobble("--help").stdout
    assert "--skip-bad" in cobble("import", "--help").stdout
    assert "--partitions" in cobble("table", "create", "-h").stdout


def test_cobble_server_means_cobble_serve(cobble):
    link = [BINARY.with_name("cobble-server"), "--help"]
    shown = subprocess.check_output(link, text=True, env=environment(), timeout=PATIENCE)
    assert shown == cobble("serve", "--help").stdout


@pytest.mark.parametrize(
    ("size", "expected"),
    [("64MiB", 64 << 20), ("0.5g", 1 << 29), ("100 MB", 10**8), ("50000000", 5 * 10**7)],
)
def test_sizes(store, size, expected):
    store.put({"a": 1})
    status = json.loads(store.run("status", "--json", "--cache", size).stdout)
    assert status["cache_capacity_bytes"] == pytest.approx(expected, rel=0.03)


def test_options_beat_variables_which_beat_the_file(store, cobble):
    for table in ("file", "section", "variable", "option"):
        store.put({"a": table}, "--table", table)
    config = store.file(
        "cobble.conf",
        f'\ufeff# Shared.\r\ndata = "{store.data}"\r\ntable = file # Why not.\r\n'
        "listen = 127.0.0.1:0\r\n[get]\r\ntable = section\r\n",
    )

    def value(*words, **env):
        return json.loads(cobble(*words, "--config", config, env=env).stdout.splitlines()[0])

    assert value("export")["value"] == "file"
    assert value("get", "a")["table"] == "section"
    assert value("get", "a", COBBLE_TABLE="variable", COBBLE_OTHER="x")["table"] == "variable"
    assert value("get", "a", "--table", "option", COBBLE_TABLE="variable")["table"] == "option"
    assert "file" in cobble("export", env={"COBBLE_CONFIG": str(config)}).stdout


def test_the_strongest_of_url_and_data_decides(server, store, cobble):
    server.write({"a": "served"})
    store.put({"a": "opened"})
    both = {"COBBLE_URL": server.url, "COBBLE_DATA": str(store.data)}
    assert "served" in cobble("get", "a", env=both).stdout
    assert "opened" in cobble("get", "a", "--data", store.data, env=both).stdout
    assert "served" in server.cli("get", "a", env={"COBBLE_DATA": str(store.data)}).stdout


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("cahce = 1GiB", 'no option "cahce"'),
        ("[serve]\ntable = t", 'no option "serve.table"'),
        ("cache = lots", "cobble.conf: cache: expected a size"),
        ("cache = 1GiB\ncache = 2GiB", "expected one value"),
    ],
)
def test_a_mistake_in_the_file_is_refused(store, line, cause):
    assert (
        cause in store.run("status", "--config", store.file("cobble.conf", line), status=2).stderr
    )


def test_a_missing_file_or_bad_variable_is_named(store):
    assert "none.conf" in store.run("status", "--config", "none.conf", status=2).stderr
    assert "COBBLE_JSON" in store.run("status", env={"COBBLE_JSON": "maybe"}, status=2).stderr


def test_a_token_in_the_file_is_taken_whole(store, start_server, cobble):
    server = start_server("--config", store.file("cobble.conf", 'token = "ab#cd=="'))
    cobble("status", "--url", server.url, "--token", "ab#cd==")
    cobble("status", "--url", server.url, "--token", "ab", status=1)

"""An import that is watched, stopped or killed."""

import contextlib
import os
import pty
import signal
import subprocess
import time

import pytest

from harness import PATIENCE
from stores import Store

COUNT = 2000


def generation(number):
    return "".join(f'{{"key":"{key}","value":[{number},"{"v" * 3000}"]}}\n' for key in range(COUNT))


def generation_held(store):
    contents = store.contents()
    (number,) = {value[0] for value in contents.values()}
    assert len(contents) == COUNT
    return number


@pytest.mark.parametrize("options", [[], ["--replace"]])
@pytest.mark.parametrize("victim", ["command", "server"])
def test_kill_9_leaves_all_or_none(tmp_path, start_server, victim, options):
    server = start_server() if victim == "server" else None
    store = Store(tmp_path, server)
    source = store.file("in.jsonl", generation(0))
    started = time.monotonic()
    store.run("import", source)
    duration = time.monotonic() - started
    held = 0
    for step in range(1, 9):
        process = store.spawn("import", store.file("in.jsonl", generation(step)), *options)
        time.sleep(duration * step / 7)
        (server or process).kill()
        acknowledged = process.wait(PATIENCE) == 0
        store = Store(tmp_path, server and server.restart())
        before, held = held, generation_held(store)
        assert held in ({step} if acknowledged else {step, before})
    store.run("verify")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_abandons_an_import_that_waits_for_input(either, how):
    either.put({"a": 1})
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with either.spawn("import", "-", "--replace", **pipes) as process:
        process.stdin.write(generation(1))
        process.stdin.flush()
        process.send_signal(how)
        assert process.wait(PATIENCE) == 1
        assert "stopped, and changed nothing" in process.stderr.read()
    assert either.contents() == {"a": 1}
    assert either.tables()["default"].get("next_version") is None


def test_progress_shows_only_on_a_terminal(store):
    source = store.file("in.jsonl", generation(1))
    assert store.run("import", source, env={"TERM": "xterm"}).stderr == ""
    screen, terminal = pty.openpty()
    process = store.spawn("import", source, stderr=terminal, env={"TERM": "xterm"})
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):  # Reading fails once the command has ended.
        while piece := os.read(screen, 4096):
            shown += piece
    os.close(screen)
    assert process.wait(PATIENCE) == 0
    assert f"100%  {COUNT} records".encode() in shown
    assert shown.endswith(b"\r\x1b[K")

"""Runs clang-tidy on the given sources, and on those that include the given headers.

A source that passed is not checked again until something that could change the verdict does: the
tool, its configuration, the compile command, or the content of any included file. Paths count
relative to the working directory, so clones share the cache.

Most of the time goes on system headers, so a folder's sources are checked together, as one
translation unit. Where their private names collide, the group is halved.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

TIDY = "clang-tidy-22"
SCAN = "clang-scan-deps-22"
# The commands are GCC's, and its warnings are the build's business.
TIDY_OPTIONS = ["--quiet", "--extra-arg=-w", "--config-file=.clang-tidy"]
GROUP_SIZE = 24
FINDING = re.compile(r"^(/.+?):\d+:\d+: (?:error|note): ", re.MULTILINE)
UNUSED_ENTRY_SECONDS = 30 * 24 * 3600
ROOT = Path.cwd()


@dataclass
class Unit:
    source: Path
    command: str
    inputs: list[Path]  # Empty if they could not be listed; then no verdict is kept.


def compile_commands(build: Path, files: list[Path]) -> list[dict[str, str]]:
    """The build's commands, and a plain one for sources that only a test or a script compiles."""
    entries: list[dict[str, str]] = json.loads((build / "compile_commands.json").read_bytes())
    built = {Path(entry["file"]).resolve() for entry in entries}
    includes = [f"-I{ROOT}/{folder}" for folder in ("include", "src", "tests")]
    for file in files:
        if file.suffix == ".cpp" and file not in built:
            command = ["c++", "-std=c++23", *includes, "-c", str(file)]
            entries.append(
                {"directory": str(ROOT), "file": str(file), "command": shlex.join(command)}
            )
    # Clang would otherwise use the standard library of the distribution's GCC.
    runtime = subprocess.check_output(["c++", "-print-libgcc-file-name"], text=True)
    gcc_option = shlex.quote(f"--gcc-install-dir={Path(runtime.strip()).parent.resolve()}")
    for entry in entries:
        compiler, options = entry["command"].split(" ", 1)
        entry["command"] = f"{compiler} {gcc_option} {options}"
    return entries


def scan(database: Path) -> dict[Path, list[Path]]:
    """Every file that each source reads. A source that cannot be preprocessed is left out."""
    command = [SCAN, f"--compilation-database={database}", "--format=experimental-full"]
    report = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    real_path = functools.cache(lambda name: Path(name).resolve())
    return {
        real_path(step["input-file"]): sorted({real_path(name) for name in step["file-deps"]})
        for unit in report["translation-units"]
        for step in unit["commands"]
    }


@functools.cache
def digest_as_of(file: Path, _modified_ns: int) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def digest(file: Path) -> str:
    return digest_as_of(file, file.stat().st_mtime_ns)


def cache_key(unit: Unit, tool: str) -> str:
    files = [*unit.inputs, ROOT / ".clang-tidy"]
    contents = sorted(f"{file} {digest(file)}".replace(str(ROOT), ".") for file in files)
    parts = [tool, *TIDY_OPTIONS, unit.command.replace(str(ROOT), "."), *contents]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()


def flags_of(unit: Unit) -> tuple[str, ...]:
    """Its command, without the files that it reads and writes."""
    words = shlex.split(unit.command)
    return tuple(words[: words.index("-o" if "-o" in words else "-c")])


def group(units: list[Unit]) -> list[list[Unit]]:
    alike: dict[tuple[Path, tuple[str, ...]], list[Unit]] = {}
    for unit in sorted(units, key=lambda unit: unit.source):
        alike.setdefault((unit.source.parent, flags_of(unit)), []).append(unit)
    return [
        members[start : start + GROUP_SIZE]
        for members in alike.values()
        for start in range(0, len(members), GROUP_SIZE)
    ]


def run_tidy(units: list[Unit]) -> subprocess.CompletedProcess[str]:
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as joined:
        joined.writelines(f'#include "{unit.source}"  // NOLINT\n' for unit in units)
        joined.flush()
        command = [TIDY, *TIDY_OPTIONS, joined.name, "--", *flags_of(units[0])[1:]]
        return subprocess.run(command, capture_output=True, text=True, check=False)


def check(units: list[Unit], cache: Path, tool: str) -> int:
    """Returns how many failed."""
    keys = [cache_key(unit, tool) for unit in units]
    began = time.monotonic()
    run = run_tidy(units)
    if "[clang-diagnostic-error]" in run.stdout and len(units) > 1:
        half = len(units) // 2
        return check(units[:half], cache, tool) + check(units[half:], cache, tool)
    faulty = {Path(name).resolve() for name in FINDING.findall(run.stdout)}
    passed = [
        (unit, key)
        for unit, key in zip(units, keys, strict=True)
        if run.returncode == 0 or (faulty and unit.inputs and faulty.isdisjoint(unit.inputs))
    ]
    if run.returncode != 0:
        print(run.stdout + run.stderr, flush=True)
        if len(passed) == len(units):  # No source can be blamed, so none is cleared.
            return len(units)
    for unit, key in passed:
        # A file that was saved meanwhile may not be what passed.
        if unit.inputs and key == cache_key(unit, tool):
            (cache / key).touch()
    folder = os.path.relpath(units[0].source.parent)
    print(f"{folder}, {len(units)} sources: {time.monotonic() - began:.0f} s", flush=True)
    return len(units) - len(passed)


def is_unchanged(unit: Unit, cache: Path, tool: str) -> bool:
    entry = cache / cache_key(unit, tool)
    if unit.inputs and entry.exists():
        entry.touch()
        return True
    return False


def prune(cache: Path) -> None:
    for entry in cache.iterdir():
        if entry.stat().st_mtime < time.time() - UNUSED_ENTRY_SECONDS:
            entry.unlink(missing_ok=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="holds compile_commands.json")
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("files", type=Path, nargs="+")
    options = parser.parse_args()
    files = [file.resolve() for file in options.files]
    options.cache.mkdir(parents=True, exist_ok=True)
    tool = digest(Path(shutil.which(TIDY) or sys.exit(f"{TIDY} is not on PATH")))

    with tempfile.TemporaryDirectory() as scratch:
        entries = compile_commands(options.build, files)
        database = Path(scratch) / "compile_commands.json"
        database.write_text(json.dumps(entries), encoding="utf-8")
        inputs = scan(database)
        units = []
        for entry in entries:
            source = Path(entry["file"]).resolve()
            unit = Unit(source, entry["command"], inputs.get(source, []))
            if not unit.inputs or not set(unit.inputs).isdisjoint(files):
                units.append(unit)

    changed = [unit for unit in units if not is_unchanged(unit, options.cache, tool)]
    # The longest first, so that none is left to run alone at the end.
    groups = sorted(group(changed), key=len, reverse=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failed = sum(pool.map(lambda members: check(members, options.cache, tool), groups))

    prune(options.cache)
    print(f"{len(changed) - failed} passed, {len(units) - len(changed)} unchanged, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())

"""Checks that includes run one way. Run from the root: layers.py FILE..."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder of src/ includes only itself and the folders before it.
LAYERS = [
    "base",
    "types",
    "disk",
    "batch",
    "objects",
    "sql",
    "catalog",
    "replica",
    "log",
    "formats",
    "wire",
    "dynamodb",
    "cluster",
    "events",
    "pillar",
    "api",
]
# These get no more than an embedder does: the public headers, and their own.
PUBLIC_ONLY = ["include", "server", "bench", "examples"]

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def resolve(source: Path, name: str) -> Path | None:
    """The file of this project that an include names, if any."""
    for directory in (source.parent, Path(source.parts[0]), Path("src"), Path("include")):
        candidate = Path(os.path.relpath(directory / name))
        if candidate.is_file():
            return candidate
    return None


def objection(source: Path, header: Path) -> str | None:
    top = source.parts[0]
    if header.parts[0] == "include" or top not in ["src", *PUBLIC_ONLY]:
        return None
    if header.parts[0] != top:
        return f"{top}/ may include only its own headers and the public ones"
    if top == "src" and header.parts[1] not in LAYERS[: LAYERS.index(source.parts[1]) + 1]:
        return f"src/{header.parts[1]}/ does not come before src/{source.parts[1]}/"
    return None


def findings(source: Path) -> Iterator[str]:
    if source.parts[0] == "src" and source.parts[1] not in LAYERS:
        yield f"{source}: its folder is not among the layers in scripts/layers.py"
        return
    for number, line in enumerate(source.read_text(encoding="utf-8").splitlines(), start=1):
        include = INCLUDE.match(line)
        header = resolve(source, include[1]) if include else None
        if header and (reason := objection(source, header)):
            yield f"{source}:{number}: includes {header}, but {reason}"


def main() -> int:
    found = [finding for name in sys.argv[1:] for finding in findings(Path(name))]
    for finding in found:
        print(finding)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())

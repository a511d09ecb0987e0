"""Draws docs/shapes.svg from the table under "Other shapes" in docs/performance.md."""

import math
from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1] / "docs"
LABELS, PANEL, ROW, TOP = 190, 170, 22, 50


def read_table() -> list[list[str]]:
    section = (DOCS / "performance.md").read_text(encoding="utf-8").split("## Other shapes")[1]
    table = next(part for part in section.split("\n\n") if part.startswith("|"))
    lines = [line for line in table.splitlines() if not line.startswith("|---")]
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]


def text(x: float, y: float, words: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}">{escape(words)}</text>'


def bar(level: float, y: float, ratio: float) -> str:
    """On a logarithmic scale, from `level`, where Cobble and the peer are equal."""
    length = 26 * math.log2(ratio)
    colour = "#2463c9" if ratio >= 1 else "#c2570c"
    return (
        f'<rect x="{level + min(length, 0):.0f}" y="{y - 12:.0f}" width="{abs(length) + 1:.0f}" '
        f'height="15" fill="{colour}"/>' + text(level + max(length, 0) + 5, y, f"{ratio:.2f}")
    )


def main() -> None:
    head, *rows = read_table()
    columns = range(1, 5)
    width, height = LABELS + PANEL * len(columns), TOP + ROW * len(rows)
    shapes = [f'<rect width="{width}" height="{height}" fill="white"/>']
    shapes += [text(8, TOP + ROW * number, row[0]) for number, row in enumerate(rows)]
    for column in columns:
        level = LABELS + PANEL * (column - 1) + 20
        shapes.append(text(level - 16, 22, head[column]))
        shapes.append(f'<path d="M{level} 32V{height - 12}" stroke="#999"/>')
        shapes += [
            bar(level, TOP + ROW * number, float(row[column]))
            for number, row in enumerate(rows)
            if row[column]
        ]
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
    lines = [opening + ' font-family="sans-serif" font-size="12">', *shapes, "</svg>\n"]
    (DOCS / "shapes.svg").write_text("\n".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()

"""Draws docs/performance.svg, on stdout, from the file that `cutejit-bench --json` wrote."""

import json
import math
import statistics
import sys
from html import escape
from pathlib import Path

SUITES = ("gemm", "attention", "memory", "plain_code")  # The starts of the names that are drawn.
AXIS = 330  # Where a speed of 1 lies, in pixels.
PER_DOUBLING = 220
ROW = 22


def place_of(speed: float) -> int:
    return AXIS + round(math.log2(speed) * PER_DOUBLING)


def bar(label: str, speeds: list[float], top: int) -> str:
    mean, least = statistics.geometric_mean(speeds), min(speeds)
    end = place_of(mean)
    colour = "#7fb0e0" if mean >= 1 else "#eda583"
    return (
        f'<text x="8" y="{top + 12}">{escape(label)}</text>'
        f'<rect x="{min(AXIS, end)}" y="{top}" width="{abs(end - AXIS)}" height="16" fill="{colour}"/>'
        f'<circle cx="{place_of(least)}" cy="{top + 8}" r="3"/>'
        f'<text x="{max(AXIS, end) + 8}" y="{top + 12}">{mean:.2f}</text>'
    )


def main(path: Path) -> None:
    suites: dict[str, list[float]] = {}
    for row in json.loads(path.read_text()):
        if row["suite"].startswith(SUITES):
            suites.setdefault(row["suite"], []).append(row["peer_us"] / row["ours_us"])
    height = 50 + ROW * len(suites)
    size = f'width="700" height="{height}"'
    print(f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">')
    print(f'<rect {size} fill="#fff"/>')
    print(
        f'<text x="{AXIS}" y="18" text-anchor="middle">The peer is the line. A bar is the mean, a dot the worst.</text>'
    )
    for i, (suite, speeds) in enumerate(sorted(suites.items())):
        print(bar(suite, speeds, 30 + ROW * i))
    print(f'<path d="M{AXIS} 24V{height - 16}" stroke="#444"/>\n</svg>')


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))

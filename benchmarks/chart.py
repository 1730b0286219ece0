"""Draws docs/performance.svg, on stdout, from the file that `cutejit-bench --json` wrote."""

import json
import sys
from html import escape
from pathlib import Path

SUITES = ("gemm", "gemm_fused", "gemm_fp8", "attention")
AXIS = 400  # Where a speed of 1 lies, in pixels.
SCALE = 900
ROW = 22


def bar(label: str, speed: float, top: int) -> str:
    end = AXIS + round((speed - 1) * SCALE)
    colour = "#2f6fb5" if speed >= 1 else "#c8501e"
    return (
        f'<text x="8" y="{top + 12}">{escape(label)}</text>'
        f'<rect x="{min(AXIS, end)}" y="{top}" width="{abs(end - AXIS)}" height="16" fill="{colour}"/>'
        f'<text x="{max(AXIS, end) + 5}" y="{top + 12}">{speed:.2f}</text>'
    )


def main(path: Path) -> None:
    rows = [row for row in json.loads(path.read_text()) if row["suite"] in SUITES]
    height = 50 + ROW * len(rows)
    size = f'width="660" height="{height}"'
    print(f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">')
    print(f'<rect {size} fill="#fff"/>')
    print(f'<text x="{AXIS}" y="18" text-anchor="middle">speed of the peer = 1</text>')
    for i, row in enumerate(rows):
        print(bar(f"{row['suite']} {row['case']}", row["peer_us"] / row["ours_us"], 30 + ROW * i))
    print(f'<path d="M{AXIS} 24V{height - 16}" stroke="#444"/>\n</svg>')


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))

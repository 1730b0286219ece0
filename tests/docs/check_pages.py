"""Checks what the manual quotes and shows. A marker stands on the line before a fenced block:

  <!-- excerpt: PATH -->        the block's lines are in that file, in order, at any indentation
  <!-- transcript -->           each line after `$ ` is run on the emulator, and prints the lines that follow it
  <!-- transcript: planted -->  the same, where build/bin holds the example with the tutorial's race

In both, `...` stands for anything that is left out. The pictures in docs/layouts must be those that the library draws.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def marked_blocks(kind: str) -> list[tuple[str, str, str]]:
    """The place, the marker's argument and the text of each block of one kind."""
    blocks = []
    for page in PAGES:
        text = page.read_text()
        for found in re.finditer(rf"<!-- {kind}(?:: (\S+))? -->\n(?:```\w*\n(.*?)```)?", text, re.DOTALL):
            line = text.count("\n", 0, found.start()) + 1
            place = f"{page.relative_to(ROOT)}:{line}"
            if not found[2]:
                sys.exit(f"{place}: no block follows this marker.")
            blocks.append((place, found[1], found[2]))
    if not blocks:
        sys.exit(f"the manual has no {kind}.")
    return blocks


def matches(quoted: str, whole: str) -> bool:
    """Whether the two have the same words, but for what `...` leaves out."""
    parts = [re.escape(" ".join(part.split())) for part in quoted.split("...")]
    return re.fullmatch(".*".join(parts), " ".join(whole.split())) is not None


def stale_excerpts() -> Iterator[str]:
    for place, path, block in marked_blocks("excerpt"):
        if not matches(f"...{block}...", (ROOT / path).read_text()):
            yield f"{place}: {path} no longer has these lines:\n{block}"


def output_of(command: str, build: Path) -> str:
    """What a command prints in a checkout whose folder `build` is this one. Paths are relative to the checkout."""
    variables = os.environ | {"CUTE_DEVICE": "emulator", "PATH": f"{build / 'bin'}:{os.environ['PATH']}"}
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "build").symlink_to(build)
        output = subprocess.run(
            command, shell=True, cwd=folder, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ).stdout
    return re.sub(r"[^\s(]*/examples/", "examples/", output)


def stale_transcripts(build: Path, planted_build: Path) -> Iterator[str]:
    for place, which, block in marked_blocks("transcript"):
        for exchange in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, _, quoted = exchange.partition("\n")
            output = output_of(command, planted_build if which == "planted" else build)
            if not matches(quoted, output):
                yield f"{place}: `{command}` now prints:\n{output}"


def stale_pictures(build: Path) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([build / "bin/draw-pictures", folder], check=True)
        drawn = {path.name: path.read_text() for path in Path(folder).iterdir()}
    kept = {path.name: path.read_text() for path in (ROOT / "docs/layouts").iterdir()}
    for name in sorted(drawn.keys() | kept.keys()):
        if drawn.get(name) != kept.get(name):
            yield f"docs/layouts/{name} is not what `build/bin/draw-pictures docs/layouts` draws."


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("check", choices=["excerpts", "transcripts", "pictures"])
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--planted-build", type=Path, required=True)
    args = parser.parse_args()
    checks = {
        "excerpts": stale_excerpts(),
        "transcripts": stale_transcripts(args.build, args.planted_build),
        "pictures": stale_pictures(args.build),
    }
    faults = list(checks[args.check])
    print("\n".join(faults))
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())

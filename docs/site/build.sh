#!/bin/sh
# Builds the manual and the API reference as one static site, whose front page is OUTPUT_DIR/index.html.
# It needs doxygen and python3 on the PATH. Any warning, such as a broken link, fails it.
set -eu

if [ $# -ne 1 ]; then
  echo "usage: $0 OUTPUT_DIR" >&2
  exit 2
fi

SITE=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$SITE/../.." && pwd)
mkdir -p "$1"
OUTPUT=$(cd "$1" && pwd)
VERSION=$(sed -En 's/^#define CUTEJIT_VERSION_(MAJOR|MINOR|PATCH) //p' "$root/include/cutejit/version.hpp" | paste -sd .)
: "${VERSION:?include/cutejit/version.hpp gives no version}"

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
python3 -B "$SITE/stage_headers.py" "$root" "$stage"
python3 -B "$SITE/stage_manual.py" "$root" "$stage" "$OUTPUT"

export SITE OUTPUT VERSION
cd "$stage"
doxygen -l default_layout.xml
sed -f "$SITE/layout.sed" default_layout.xml > layout.xml
doxygen "$SITE/Doxyfile"
echo "$OUTPUT/index.html"

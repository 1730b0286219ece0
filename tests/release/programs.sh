#!/usr/bin/env bash
# Installs a build, and then builds and runs the programs of release 0.1 against that install.
# usage: programs.sh BUILD [CMAKE_SETTINGS]
set -euo pipefail
here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
build=$1
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

cmake --install "$build" --prefix prefix >/dev/null
cmake -G Ninja -S "$here/project" -B out -Dcutejit_ROOT="$work/prefix" "$@"
cmake --build out --parallel "$(nproc)"
CUTE_CACHE_DIR=$work/cache ctest --test-dir out --no-tests=error --output-on-failure

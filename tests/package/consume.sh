#!/usr/bin/env bash
# Builds and runs a user's project outside the checkout. From the tarball, it uses the system's g++ where there is one.
# usage: consume.sh tarball|git SOURCE BUILD VERSION [CMAKE_SETTINGS_FOR_GIT]
set -euo pipefail
how=$1 source=$2 build=$3 version=$4
shift 4
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp -r "$source/tests/package/consumer" .
awk '/^```/ && inside { exit } inside; /^```cpp/ { inside = 1 }' "$source/README.md" >consumer/readme.cpp
CC=$(command -v gcc || command -v x86_64-conda-linux-gnu-gcc)
CXX=$(command -v g++ || command -v x86_64-conda-linux-gnu-g++)
export CC CXX CUTE_CACHE_DIR=$work/cache

if [[ $how == tarball ]]; then
  cpack --config "$build/CPackConfig.cmake" -B packed >/dev/null
  mkdir "moved here"
  tar -xf packed/*.tar.gz -C "moved here" --strip-components=1
  prefix="$work/moved here"
  [[ -f $prefix/share/doc/cutejit/THIRD_PARTY.md ]]
  if grep -rIlF "$source" "$prefix" || readelf -d "$prefix"/{bin/cutejit,lib/libcutejit.so} | grep -F "$source"; then
    echo "These depend on the checkout." && exit 1
  fi
  readelf -d "$prefix/lib/libcutejit.so" | grep -F "soname: [libcutejit.so.${version%.*}]"
  [[ $("$prefix/bin/cutejit" --version) == "cutejit $version" ]]
  cmake -G Ninja -S consumer -B out -DCMAKE_PREFIX_PATH="$prefix"

  # All the examples would take minutes. This one needs a header that comes with them.
  cmake -G Ninja -S "$prefix/share/cutejit/examples" -B examples
  cmake --build examples --target gemm_simt --parallel "$(nproc)"
  ctest --test-dir examples --tests-regex gemm_simt --no-tests=error --output-on-failure

  ln -s "$prefix" plain
  export PKG_CONFIG_PATH=plain/lib/pkgconfig
  read -ra flags <<<"$(pkg-config --cflags --libs cutejit)"
  "$CXX" -std=c++20 consumer/readme.cpp "${flags[@]}" -Wl,-rpath,"$(pkg-config --variable=libdir cutejit)" -o readme
  [[ $(./readme) == 6 ]]

  # A copy of a main loop that doubles its sums.
  loop=cutejit/kernels/gemm/wgmma_loop.hpp
  mkdir -p "mine/$(dirname $loop)"
  sed 's/wgmma_wait(0);/& sums *= 2;/' "$prefix/include/$loop" >"mine/$loop"
  "$CXX" -std=c++20 -Imine "$source/tests/package/changed_gemm.cpp" "${flags[@]}" -Wl,-rpath,"$PWD/plain/lib" -o changed
  [[ $(CUTE_DEVICE=emulator ./changed) == "copy 192, library 96" ]]
else
  mkdir repository
  cp -r "$source"/{CMakeLists.txt,LICENSE,THIRD_PARTY.md,cmake,examples,include,share,src} repository
  git -C repository init --quiet --initial-branch main
  git -C repository add .
  git -C repository -c user.name=test -c user.email=test@example.invalid commit --quiet --message sources
  cmake -G Ninja -S consumer -B out -DCUTEJIT_URL="file://$work/repository" "$@"
  # Compiling the clone would take as long as the first build. At the checkout's paths, ccache has the same files already.
  cmake -B out -S consumer -DFETCHCONTENT_SOURCE_DIR_CUTEJIT="$source"
fi
cmake --build out --target readme ready_gemm --parallel "$(nproc)"
if [[ $how == git ]]; then
  # The clone must hold each file of the checkout that the compiler read.
  ninja -C out -t deps | awk '/^ / { sub(/^ +/, ""); if (!seen[$0]++) print }' | while read -r file; do
    [[ $file != "$source"/[!.]* ]] || cmp "$file" "out/_deps/cutejit-src/${file#"$source"/}"
  done
fi
[[ $(env -i CUTE_NO_CACHE=1 out/readme) == 6 ]]
[[ $(env -i CUTE_NO_CACHE=1 out/ready_gemm) == "CuteJIT $version gives 96" ]]

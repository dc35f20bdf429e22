#!/usr/bin/env bash
# The C libraries: their format, their tests with and without sanitizers, and an installed copy as users meet it.
# Needs cmake, clang-format and pkg-config.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

find native bindings bench/peers/python -name '*.[ch]' -print0 | xargs -0 clang-format --dry-run --Werror

build_and_test() {
	local folder=$work/$1 type=$2 flags=$3
	cmake -S . -B "$folder" --log-level=WARNING -DCMAKE_BUILD_TYPE="$type" -DCMAKE_C_FLAGS="-Wall -Wextra -Werror $flags"
	cmake --build "$folder" --parallel "$(nproc)" >/dev/null
	ctest --test-dir "$folder" --parallel "$(nproc)" --output-on-failure --timeout 120
}
build_and_test release Release ""
build_and_test sanitized None "-O1 -fsanitize=address,undefined -fno-sanitize-recover=all"

prefix=$work/prefix
cmake --install "$work/release" --prefix "$prefix" >/dev/null
cmake -S native/test/consumer -B "$work/consumer" --log-level=WARNING -DCMAKE_PREFIX_PATH="$prefix"
cmake --build "$work/consumer" >/dev/null
PKG_CONFIG_PATH=$(dirname "$(find "$prefix" -name weft.pc)")
export PKG_CONFIG_PATH
libdir=$(pkg-config --variable=libdir weft)
read -ra flags <<<"$(pkg-config --cflags --libs weft)"
cc -std=c99 -pedantic -Wall -Wextra -Werror native/test/consumer/main.c "${flags[@]}" -Wl,-rpath,"$libdir" -o "$work/consumer/with_pkg_config"
for program in with_weft with_weft_static with_pkg_config; do
	diff <("$work/consumer/$program") <(echo "11 22 33")
done

cmake -S bindings/c/test/consumer -B "$work/ranks" --log-level=WARNING -DCMAKE_PREFIX_PATH="$prefix"
cmake --build "$work/ranks" >/dev/null
diff <(WEFT_JOB=$work WEFT_RANK=0 WEFT_SIZE=1 "$work/ranks/with_weft_comm") <(echo "1 2")

# A shared library exports what its header declares, and nothing else.
for library in weft weft_comm; do
	diff <(nm -D --defined-only --format=just-symbols "$libdir/lib$library.so" | sort) \
		<(sed -nE 's/^WEFT_API .*(weft_[a-z_]+)\(.*/\1/p' "$prefix/include/$library.h" | sort)
done

# libweft does not depend on a Go that works.
cmake -S . -B "$work/no-go" -DGO_EXECUTABLE=/bin/false >"$work/no-go.log" 2>&1
grep -q "Not building libweft_comm" "$work/no-go.log"

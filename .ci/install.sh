#!/usr/bin/env bash
# Weft as its users get it, outside the checkout: by go install, as a dependency, and as a C library.
# Needs git, cmake and pkg-config.
set -Eeuo pipefail

module=github.com/weftfabric/weft
work=$(mktemp -d)
trap 'echo "failed at line $LINENO: $BASH_COMMAND" >&2' ERR
trap 'chmod -R u+w "$work"; rm -rf "$work"' EXIT

# The tracked files as they are now, released as v0.0.1.
bash .ci/snapshot.sh "$work/origin"
cd "$work/origin"
git -c tag.gpgsign=false tag v0.0.1

# The same release in a module proxy. A module's zip leaves out the modules inside it.
releases=$work/proxy/$module/@v
mkdir -p "$releases"
mapfile -t nested < <(git ls-files '*/go.mod' | sed 's|/go.mod$||; s|^|:(exclude)|')
git archive --format=zip --prefix="$module@v0.0.1/" -o "$releases/v0.0.1.zip" HEAD -- . "${nested[@]}"
cp go.mod "$releases/v0.0.1.mod"
echo '{"Version": "v0.0.1"}' >"$releases/v0.0.1.info"
echo v0.0.1 >"$releases/list"

# Made-up versions stay out of the user's module cache, which serves the dependencies that it has checked.
go mod download
GOPROXY=file://$work/proxy,file://$(go env GOMODCACHE)/cache/download,$(go env GOPROXY)
# Of the caller's flags only the compiler's stay, so that its build of the standard library serves.
GOFLAGS=$(grep -o -- '-gcflags=[^ ]*' <<<"${GOFLAGS:-}" || true)
export GOPROXY GOFLAGS GOMODCACHE=$work/modules GOSUMDB=off GOWORK=off
cd "$work"

runs() {
	"$1" run --json >report.json
	grep -Eq '"wrong": ?0\b' report.json
}

echo "-- go install from a git URL"
GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$work/origin.insteadOf" GIT_CONFIG_VALUE_0="https://$module" \
	GOPRIVATE=$module GOBIN=$work/from-git go install "$module/cmd/weft@latest"
go version -m from-git/weft | grep -E "mod\s+$module\s+v0.0.1"
runs from-git/weft

echo "-- go install from a module zip"
chmod -R u+w modules
rm -r "modules/$module@v0.0.1" "modules/cache/download/$module" modules/cache/vcs
GOBIN=$work/from-zip go install "$module/cmd/weft@v0.0.1"
runs from-zip/weft
GOBIN=$work/from-zip go install "$module/examples/train@v0.0.1"
from-zip/weft launch -n 3 -- from-zip/train -on env | grep "^3 ranks"

echo "-- a module that imports weft"
mkdir user
cd user
cat >main.go <<'GO'
package main

import (
	"context"
	"fmt"
	"log"
	"slices"

	"github.com/weftfabric/weft"
)

func main() {
	err := weft.Run(context.Background(), 4, weft.Options{}, func(ctx context.Context, c *weft.Comm) error {
		sum := slices.Repeat([]float32{float32(c.Rank() + 1)}, 100_000)
		err := weft.AllReduce(ctx, c, sum, sum, weft.Add)
		if c.Rank() == 0 {
			fmt.Println(slices.Min(sum), slices.Max(sum))
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
}
GO
go mod init example.com/user 2>/dev/null
go get "$module@v0.0.1"
go mod tidy
go mod vendor
for mode in readonly vendor; do
	for cgo in 0 1; do
		CGO_ENABLED=$cgo go build -mod=$mode -o user .
		diff <(./user) <(echo 10 10)
		diff <(go version -m user | awk '$1 == "dep" { print $2 }') \
			<(printf '%s\n' github.com/klauspost/cpuid/v2 $module golang.org/x/sys)
	done
	# Vendoring must have kept the C kernels, which only this build has.
	[[ $(go tool nm user | grep -c ' weft_family_') -gt 0 ]]
done

echo "-- C programs, against libweft and libweft_comm installed from the module zip"
cd "$work"
source=$GOMODCACHE/$module@v0.0.1
cmake -S "$source" -B build --log-level=WARNING -DCMAKE_BUILD_TYPE=Debug -DWEFT_BUILD_TESTS=OFF
cmake --build build --parallel "$(nproc)" >/dev/null
cmake --install build --prefix "$work/prefix" >/dev/null
rm -rf build
pc=$(find prefix -name weft.pc)
read -ra flags <<<"$(pkg-config --cflags --libs "$work/$pc")"
cc "$source/native/test/consumer/main.c" "${flags[@]}" -Wl,-rpath,"$(pkg-config --variable=libdir "$work/$pc")" -o consumer
diff <(./consumer) <(echo 11 22 33)
read -ra flags <<<"$(pkg-config --cflags --libs "$work/${pc%.pc}_comm.pc")"
cc -std=c99 -pedantic -Wall -Wextra -Werror "$source/bindings/c/test/consumer/main.c" "${flags[@]}" -Wl,-rpath,"$work/${pc%/*}/.." -o consumer
diff <(from-zip/weft launch -n 2 -- ./consumer) <(printf '2 4\n2 4\n')

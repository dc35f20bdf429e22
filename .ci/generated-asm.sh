#!/usr/bin/env bash
# Fails if asm/ is not what its generator writes.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cp -r asm "$work/committed"
go vet -C asm/_gen .
go generate ./asm
if ! diff -rq "$work/committed" asm; then
	echo "asm/ is stale: run 'go generate ./asm' and commit the result" >&2
	exit 1
fi

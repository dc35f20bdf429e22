#!/usr/bin/env bash
# Fails when mgd.pb.go is not what the pinned generator makes of mgd.proto.
set -euo pipefail

dir=fabric/mgd/internal/mgdpb
before=$(mktemp)
trap 'rm -f "$before"' EXIT
cp "$dir/mgd.pb.go" "$before"
go generate "./$dir"
if ! diff -u "$before" "$dir/mgd.pb.go"; then
	echo "$dir/mgd.pb.go was stale: run go generate ./$dir and commit it" >&2
	exit 1
fi

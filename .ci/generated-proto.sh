#!/usr/bin/env bash
# Fails when a .pb.go file is not what the pinned generator makes of its .proto file.
set -euo pipefail

before=$(mktemp)
trap 'rm -f "$before"' EXIT
for file in fabric/mgd/internal/mgdpb/mgd.pb.go fabric/cluster/internal/clusterpb/cluster.pb.go; do
	cp "$file" "$before"
	go generate "./${file%/*}"
	if ! diff -u "$before" "$file"; then
		echo "$file was stale: run go generate ./${file%/*} and commit it" >&2
		exit 1
	fi
done

#!/usr/bin/env bash
# Programs written against each release still work, and what they stored still opens.
# Needs the releases in git's history, apidiff and jq.
set -Eeuo pipefail

releases=(50a2c33)
module=github.com/weftfabric/weft
checkout=$PWD
work=$(mktemp -d)
trap 'echo "failed at line $LINENO: $BASH_COMMAND" >&2' ERR
trap 'rm -rf "$work"' EXIT

# keeps WHAT FUNCTION [ARGUMENT...]: each line that the function prints for the release, it prints for the checkout too.
keeps() {
	"$2" old "${@:3}" | sort -u >"$work/old.lines"
	"$2" new "${@:3}" | sort -u >"$work/new.lines"
	[[ -s $work/old.lines ]]
	if comm -23 "$work/old.lines" "$work/new.lines" | grep .; then
		echo "$1 of $release had the lines above" >&2
		return 1
	fi
}

c_names() { cc -E -P -x c "$work/$1/native/weft.h" | tr '\n' ' ' | tr -s ' ' | grep -oE 'WEFT_\w+ = [0-9]+|[^;)]* \*?weft_\w+\([^)]*\)'; }

# without_widening drops apidiff's lines about a function of package weft whose only change is that [T Element] has become
# [T any] or [T Number]. Both admit every Element (see number_test.go), so each use still compiles.
without_widening() { sed -E '/^- [A-Za-z]+: changed from func\[T Element\](\(.*) to func\[T (any|Number)\]\1$/d'; }

flags() { "$work/$1.weft" "$2" --help | sed -n '/^Flags:/,$p' | grep -oE '^ +(-\w, )?--[a-z_-]+' | grep -oE -- '-[a-zA-Z_-]+'; }

# answer gives a command's exit code, and each key of its JSON with its type.
answer() {
	local code=0
	"$work/$1.weft" "${@:2}" --json >"$work/$1.json" 2>/dev/null || code=$?
	echo "exit $code"
	jq -r 'paths as $p | "\($p | map(strings) | join(".")) \(getpath($p) | type)"' "$work/$1.json"
}

ln -s "$checkout" "$work/new"
go build -o "$work/new.weft" ./cmd/weft
apidiff -m -w "$work/new.api" $module
for release in "${releases[@]}"; do
	rm -rf "$work/old" "$work/user"
	mkdir "$work/old" "$work/user"
	git -C "$checkout" archive "$release" | tar -x -C "$work/old"
	cd "$work/old"
	go build -o "$work/old.weft" ./cmd/weft

	echo "-- $release: exported names"
	apidiff -m -w "$work/old.api" $module
	apidiff -m -incompatible "$work/old.api" "$work/new.api" 2>/dev/null >"$work/incompatible"
	without_widening <"$work/incompatible" | diff /dev/null -
	keeps weft.h c_names

	echo "-- $release: its examples, as another module"
	find . -name 'example*_test.go' -print0 | xargs -0 cp -r --parents -t "$work/user" examples
	cp "$checkout"/go.{mod,sum} "$work/user"
	go -C "$work/user" mod edit -module example.com/user -require $module@v0.0.0 -replace "$module=$checkout"
	go -C "$work/user" test ./...

	echo "-- $release: flags, exit codes and JSON"
	for command in $("$work/old.weft" --help | awk '/^  [a-z]+  / && $1 != "help" { print $1 }'); do
		keeps "weft $command" flags "$command"
	done
	cd cmd/weft/testdata/plan
	sweep="bench all --dtype all -b 4K -e 4K -n 1"
	for command in "check strict.textproto "{box.yaml,unplugged.yaml,"box.yaml --timeout 1ns","box.yaml --svg absent/out.svg",absent.yaml} "route strict.textproto"{," --from M0D0 --to M0D3"} \
		"run --down M0D5 --axis 1" "compare $(echo ../compare/{a,b,got}.npy) --dtype bfloat16" info "$sweep"; do
		# shellcheck disable=SC2086 # a command is several words
		keeps "weft $command" answer $command
	done

	echo "-- $release: stored benchmark results and placement reports"
	# shellcheck disable=SC2086
	"$work/new.weft" $sweep --json --against "$work/old.json" >"$work/new.json"
	diff <(jq '.results[].time_ns' "$work/old.json") <(jq '.results[].against_ns | values' "$work/new.json")
	# No search would choose this placement, since on box.yaml nothing is unplugged.
	"$work/old.weft" check strict.textproto unplugged.yaml --json >"$work/old.json" || (($? == 1))
	"$work/new.weft" check strict.textproto box.yaml --json --placement "$work/old.json" >"$work/new.json"
	diff <(jq '.meshes[].chips[].unique_id' "$work/old.json") <(jq '.meshes[].chips[].unique_id' "$work/new.json")
done

#!/usr/bin/env bash
# Programs that follow a release's docs still work, unless CHANGELOG.md gives the upgrade step, and what it stored still opens.
# The releases are the changelog's headings. Needs them in git's history, and jq.
set -Eeuo pipefail
shopt -s inherit_errexit
# The API is the same without cgo, and the releases build sooner.
export CGO_ENABLED=0

module=github.com/weftfabric/weft
checkout=$PWD
work=$(mktemp -d)
trap 'echo "failed at line $LINENO: $BASH_COMMAND" >&2' ERR
trap 'rm -rf "$work"' EXIT

# Each function whose name ends in _breaks prints a line for each break: its name in the changelog, a tab, and the details.

go_breaks() (
	mkdir "$work/user"
	cd "$work/old"
	find . -name 'example*_test.go' -print0 | xargs -0 cp -r --parents -t "$work/user" examples
	# The kernels' packages are public only in their paths.
	public=$(go list -f '{{if ne .Name "main"}}{{.ImportPath}}{{end}}' ./... | grep -Ev '/internal/|/(asm|bindings|native)$')
	cd "$work/user"
	module_file release "$work/old"
	module_file go "$checkout"
	# shellcheck disable=SC2086 # a word for each package
	"$work/released" "$work/old" $public

	go test -json ./... >"$work/tests.json" && return
	jq -j 'select(.Action | endswith("output")).Output' "$work/tests.json" >&2
	jq -ser 'map(select(.Action == "fail")) | group_by(.Package)[] | (map(select(.Test)) | select(length > 0)) // . | .[]
		| "\(.Package | split("/")[-1] | sub("^user$"; "weft")).\(.Test // "*" | split("/")[0])\tthe example fails"' "$work/tests.json"
)

# module_file NAME FOLDER writes NAME.mod, for a module that gets Weft from the folder.
module_file() {
	cp "$2/go.mod" "$1.mod"
	cp "$2/go.sum" "$1.sum"
	go mod edit -module example.com/user -require $module@v0.0.0 -replace "$module=$2" "$1.mod"
}

c_names() {
	local header=$1/bindings/c/weft_comm.h # which includes weft.h
	[[ -f $header ]] || header=$1/native/weft.h
	cc -E -P -I "$1/native" -x c "$header" | tr '\n' ' ' | tr -s ' ' | grep -oE 'WEFT_\w+ = [0-9]+|[^;)]* \*?weft_\w+\([^)]*\)' | sort
}

c_breaks() {
	c_names "$work/old" >"$work/old.lines"
	comm -23 "$work/old.lines" <(c_names "$checkout") | sed -E 's/^(WEFT_\w+) .*|.*\b(weft_\w+)\(.*/\1\2\t&/'
}

commands() { "$work/$1.weft" --help | awk '/^  [a-z]+  / && $1 != "help" { print $1 }' | sort; }

flags() { "$work/$1.weft" "$2" --help | sed -n '/^Flags:/,$p' | grep -oE '^ +(-\w, )?--[a-z_-]+' | grep -oE -- '-[a-zA-Z_-]+' | sort; }

# shown COMMAND PATTERN: a page of the release that mentions the command has the pattern.
shown() { grep -lZ "weft $1" "$work"/old/{README.md,docs/*.md} | xargs -0 cat | grep -E -- "$2" >/dev/null; }

flag_breaks() {
	local command flag
	for command in $(commands old); do
		if ! commands new | grep -x "$command" >/dev/null; then
			printf 'weft %s\tthe command is gone\n' "$command"
			continue
		fi
		flags old "$command" >"$work/old.flags"
		flags new "$command" >"$work/new.flags"
		comm -12 "$work"/{old,new}.flags >"$work/kept/$command"
		for flag in $(comm -23 "$work"/{old,new}.flags); do
			if shown "$command" "[ \`[]$flag([^a-z_-]|$)"; then
				printf 'weft %s %s\tthe flag is gone\n' "$command" "$flag"
			fi
		done
	done
}

# answer SIDE ARGUMENT... leaves the verdict in SIDE.verdict, and the JSON's keys with their types in SIDE.keys.
answer() {
	local code=0
	"$work/$1.weft" "${@:2}" </dev/null >"$work/$1.out" 2>/dev/null || code=$?
	[[ $* == *--json* ]] || : >"$work/$1.out"
	echo "$code $(jq -r '.status // empty' "$work/$1.out")" >"$work/$1.verdict"
	jq -r 'paths as $p | "\($p | map(strings) | join(".")) \(getpath($p) | type)"' "$work/$1.out" | sort -u >"$work/$1.keys"
}

answer_breaks() (
	cd "$work/old/cmd/weft/testdata/plan"
	grep -v '^#' "$checkout/.ci/released/commands.txt" | while IFS='|' read -r name line; do
		name=${name% }
		read -r _ command _ <<<"$name"
		read -ra words <<<"$line"
		kept=$work/kept/$command
		if [[ ! -f $kept ]] || printf '%s\n' "${words[@]}" | grep -E '^--?[a-z]' | grep -vxFf "$kept" >/dev/null; then
			continue
		fi
		if grep -qx -- --json "$kept"; then
			words+=(--json)
		fi
		answer old "$command" "${words[@]}"
		answer new "$command" "${words[@]}"
		read -r old_code old_status <"$work/old.verdict"
		read -r new_code new_status <"$work/new.verdict"
		if ((old_code != new_code)); then
			printf '%s: exit %s to %s\tweft %s\n' "$name" "$old_code" "$new_code" "$command$line"
		elif [[ $old_status != "$new_status" ]]; then
			printf '%s: %s to %s\tweft %s\n' "$name" "${old_status:-none}" "${new_status:-none}" "$command$line"
		else
			comm -23 "$work"/{old,new}.keys | while read -r key type; do
				if shown "$command" "[\`\".]${key##*.}[\`\".]"; then
					printf 'weft %s --json: %s\tno such %s from weft %s\n' "$command" "$key" "$type" "$command$line"
				fi
			done
		fi
	done
)

# No upgrade step excuses a stored file that does not open whole.
check_stored() (
	cd "$work/old/cmd/weft/testdata/plan"
	sweep=(bench all -d all -b 4K -e 4K -n 1)
	"$work/old.weft" "${sweep[@]}" --json >timed.json
	"$work/new.weft" "${sweep[@]}" --json --against timed.json >again.json
	same '.results[].time_ns' timed.json '.results[].against_ns | values' again.json
	"$work/old.weft" "${sweep[@]}" --format csv >timed.csv 2>/dev/null
	"$work/new.weft" "${sweep[@]}" --json --against timed.csv >again.json
	same '.results[].call' timed.json '.results[] | select(.against_ns).call' again.json

	# No search would choose this placement, since on box.yaml nothing is unplugged.
	"$work/old.weft" check strict.textproto unplugged.yaml --json >placed.json || (($? == 1))
	"$work/new.weft" check strict.textproto box.yaml --json --placement placed.json >again.json
	chips='.meshes[] | .id as $mesh | .chips[] | [$mesh, .chip, .unique_id]'
	same "$chips" placed.json "$chips" again.json
)

# same FILTER FILE FILTER FILE: both give the same values, and some.
same() {
	jq -ce "$1" "$2" >"$work/old.lines"
	jq -c "$3" "$4" | diff "$work/old.lines" -
}

# upgrade_steps RELEASE prints the names in the first cell of each row that has a step, under Upgrading in later releases.
upgrade_steps() {
	sed "/^## $1/,\$d" "$checkout/CHANGELOG.md" |
		awk -F'|' '/^#/ { upgrading = /^### Upgrading/ } upgrading && /^\|/ && $3 ~ /[[:alpha:]]/ { n = split($2, parts, "`"); for (i = 2; i < n; i += 2) print parts[i] }'
}

releases=$(sed -nE 's/^## ([0-9a-f]{7,40})\b.*/\1/p' CHANGELOG.md | grep .)
go build -o "$work/new.weft" ./cmd/weft
go -C .ci/released build -o "$work/released" .
status=0
for release in $releases; do
	echo "-- $release"
	rm -rf "$work"/{old,user,kept}
	mkdir "$work"/{old,kept}
	git archive "$release" | tar -x -C "$work/old"
	go -C "$work/old" build -o "$work/old.weft" ./cmd/weft

	{
		go_breaks
		c_breaks
		flag_breaks
		answer_breaks
	} >"$work/breaks"
	steps=$(upgrade_steps "$release")
	while IFS=$'\t' read -r name details; do
		if grep -qxF -- "$name" <<<"$steps"; then
			echo "has an upgrade step: $name"
		else
			echo "BROKEN, with no upgrade step in CHANGELOG.md: \`$name\` ($details)"
			status=1
		fi
	done < <(sort -t $'\t' -uk1,1 "$work/breaks")
	check_stored
done
exit $status

#!/usr/bin/env bash
# The launch lines of docs/bindings.md under Open MPI 4 and 5, on two hosts that are network namespaces:
# each rank must start on its host, with its devices and with every core.
# Needs openmpi-bin, iproute2 and util-linux, and micromamba to install Open MPI 5 once.
set -euo pipefail
root=$PWD
openmpi5=${XDG_CACHE_HOME:-$HOME/.cache}/weft-ci-openmpi5

lacks() {
	echo "SKIPPED: the launch lines under $1"
	[[ ! ${CI:-} ]] || { echo "CI may not skip that" >&2 && exit 1; }
}

if ! .ci/mpirun-isolated none 2 true || (($(nproc) < 2)); then
	echo "SKIPPED: the launch lines, which need network namespaces and two CPUs"
	exit 0
fi
launchers=()
if [[ $(mpirun.openmpi --version 2>&1) == *") 4."* ]]; then
	launchers+=("$(command -v mpirun.openmpi)")
else
	lacks "Open MPI 4, which mpirun.openmpi is not"
fi
if [[ -x $openmpi5/bin/mpirun ]] || micromamba create -q -y -p "$openmpi5" -c conda-forge openmpi=5 >/dev/null; then
	launchers+=("$openmpi5/bin/mpirun")
else
	lacks "Open MPI 5, which micromamba did not install"
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go build -o "$work/bin/" ./cmd/weft
ln -s "$root/.ci/tt-run-model" "$work/bin/tt-run"
PATH=$work/bin:$PATH
cd "$work"
mkdir captures

# Open MPI is told that a host has two sockets of one core, so a rank that is bound to a core or to a socket shows.
cpus=$(awk '/^Cpus_allowed_list/ { print $2 }' /proc/self/status | tr , '\n' |
	awk -F- '{ for (cpu = $1; cpu <= $NF && n < 2; cpu++) both[n++] = cpu } END { print both[0] "," both[1] }')
export HWLOC_SYNTHETIC="package:2 core:1 pu:1(indexes=$cpus)" HWLOC_THISSYSTEM=1
cat >program <<'END'
#!/bin/sh
echo "rank $OMPI_COMM_WORLD_RANK on $(hostname) has $TT_VISIBLE_DEVICES and $(grep Cpus_allowed_list /proc/self/status)"
END
chmod +x program
all=$(taskset -c "$cpus" grep Cpus_allowed_list /proc/self/status)

# ladder ROWS writes a mesh of ROWS x 2 ranks. Each column is a host, so the ranks go to the hosts in turn.
ladder() {
	local last=$(($1 - 1)) host chip own=100 other=200
	cat >job.textproto <<-END
		mesh_descriptors { name: "M" arch: BLACKHOLE device_topology { dims: [$1, 2] } host_topology { dims: [$1, 2] }
		channels { count: 1 policy: STRICT } }
		top_level_instance { mesh { mesh_descriptor: "M" mesh_id: 0 } }
	END
	each() { for ((chip = 0; chip <= $1; chip++)); do eval "echo \"$2\""; done | paste -sd,; }
	for host in far near; do
		cat >captures/$host.yaml <<-END
			arch: {$(each $last '$chip: blackhole')}
			chip_unique_ids: {$(each $last '$chip: $((own + chip))')}
			chips_with_mmio: [$(each $last '{$chip: $chip}')]
			chip_to_bus_id: {$(each $last '$chip: 0x$((9 - chip))1')}
			ethernet_connections: [$(each $((last - 1)) '[{chip: $chip, chan: 4}, {chip: $((chip + 1)), chan: 5}]')]
			ethernet_connections_to_remote_devices: [$(each $last '[{chip: $chip, chan: 8}, {remote_chip_id: $((other + chip)), chan: 8}]')]
		END
		own=200 other=100
	done
}

# starts LINE HOST DEVICE: the line starts each rank with every core. The jq filters HOST and DEVICE give the rest,
# from its chip in the report and that chip's $id in its capture.
starts() {
	jq -r --arg all "$all" '.meshes[0].chips[] | (.unique_id | tonumber % 100) as $id |
		"rank \(.host_rank) on \('"$2"') has \('"$3"') and \($all)"' report.json | sort >want
	if ! timeout --kill-after=5 60 taskset -c "$cpus" "$root/.ci/mpirun-isolated" none 2 bash -c "$1" >output 2>&1 </dev/null ||
		! grep -ao 'rank [0-9]* on .*' output | sort | diff want -; then
		cat output
		echo "this did not start the ranks as planned: $1" >&2
		return 1
	fi
}

documented() { grep -m 1 -- "$1" "$root/docs/bindings.md"; }

# With three ranks a host has more ranks than cores. Open MPI 5 then binds none, whatever the rankfile says.
for rows in 1 2 3; do
	ladder $rows
	bash -c "$(documented '^weft check .*--bindings') --json" >report.json
	for MPIRUN in "${launchers[@]}"; do
		export MPIRUN
		echo "-- $("$MPIRUN" --version | sed -n 1p), $rows ranks a host"
		starts "$(documented '^tt-run .*rankfile')" .hostname "$rows - 1 - \$id" # the addresses fall as the ids rise
		starts "$(documented '^tt-run .*--mock')" '"near"' '$id'
	done
done

#!/usr/bin/env bash
# Runs the AVX-512 kernels' tests on a machine without AVX-512, by booting Linux in the Bochs emulator.
#
# usage: run.sh VMLINUZ [go test binary flags, such as -test.short]
#
# Needs Debian's bochs, bochs-term, bochsbios, vgabios, isolinux, syslinux-common, genisoimage and cpio,
# and an x86-64 Linux image such as the one in linux-image-cloud-amd64.
set -euo pipefail

image=$(realpath "${1:?usage: run.sh VMLINUZ [flags]}")
shift
here=$(dirname "$(realpath "$0")")
cd "$here/../../../.."
work=$(mktemp -d)
trap 'jobs -pr | xargs -r kill -KILL; rm -rf "$work"' EXIT
mkdir -p "$work/root" "$work/cd"

go test -c -ldflags '-s -linkmode external -extldflags -static' -o "$work/root/kernel.test" ./internal/kernel
CGO_ENABLED=0 go test -c -ldflags -s -o "$work/root/reduce.test" ./reduce
cc -static -O2 "$here/init.c" -o "$work/root/init"
cmake -S . -B "$work/build" --log-level=WARNING >/dev/null
cmake --build "$work/build" --target weft_static >/dev/null
cc -static -O2 -Inative native/test/arguments_test.c "$work/build/libweft.a" -o "$work/root/arguments_test"
install -D -t "$work/root/testdata" "$here/../numpy_digests.tsv"
# The tests look for their reference files beside the checkout's path.
if [[ -d ../shared/vectors ]]; then
	mkdir -p "$work/root$(dirname "$PWD")/shared"
	cp -rL ../shared/vectors "$work/root$(dirname "$PWD")/shared"
fi

cd "$work"
(cd root && find . | cpio --quiet -o -H newc) >cd/initrd
cp "$image" cd/vmlinuz
cp /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 cd
# Bochs 2.7 rounds ties away from zero in VCVTPS2PH, at every width, so it cannot judge rounding to float16.
# TestFamiliesAgree still holds those AVX-512 kernels to the bits of the AVX2 ones, which real CPUs check.
ties='(EveryKernel|ReductionsInEveryMode)//^float16-(add|avg|prod)|EdgePairs/^float16-(avg|prod)|NumPy/^float16|Conversions//to-float16|KnownResults//^float16.*ties|AdditionTables/^float16'
cat >cd/isolinux.cfg <<END
default vmlinuz initrd=initrd console=ttyS0,115200 quiet mitigations=off cryptomgr.notests clearcpuid=xsaves,xsavec -- -test.v -test.skip=$ties $*
END
genisoimage -quiet -o cd.iso -b isolinux.bin -no-emul-boot -boot-load-size 4 -boot-info-table cd

cat >bochsrc <<END
cpu: model=corei7_skylake_x, ips=200000000
megs: 512
ata0-master: type=cdrom, path=cd.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=console
display_library: term
sound: driver=dummy
log: /dev/null
END
# Debian's build starts in its debugger, and stops with status 1 when the machine turns off.
printf 'continue\nquit\n' >commands
touch console screen
TERM=xterm bochs -q -f bochsrc -rc commands </dev/null >screen 2>&1 &
emulator=$!
# It draws its screen on a terminal of its own, and stalls unless that is read.
until terminal=$(grep -aom1 '/dev/pts/[0-9]*' screen); do
	kill -0 "$emulator" || { cat screen; exit 1; }
	sleep 0.1
done
{ stty raw -echo && cat; } <"$terminal" >/dev/null 2>&1 &
tail --pid="$emulator" -n +1 -f console
grep -q '^failed programs: 0' console

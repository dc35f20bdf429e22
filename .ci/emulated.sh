#!/usr/bin/env bash
# The kernels on CPUs that this machine is not, and builds for the platforms that it cannot run.
# Needs qemu-user, gcc-aarch64-linux-gnu and libc6-dev-arm64-cross.
set -euo pipefail

packages=(./reduce ./internal/elem ./internal/kernel)

# WEFT_TEST_KERNELS lists the families that must run, the default first.
echo "arm64 with NEON"
WEFT_TEST_KERNELS="c/neon go" GOARCH=arm64 CGO_ENABLED=1 CC=aarch64-linux-gnu-gcc CGO_CFLAGS="-O2 -Wall -Werror" \
	go test -exec "qemu-aarch64 -L /usr/aarch64-linux-gnu" "${packages[@]}"
GOARCH=arm64 CGO_ENABLED=1 CC=aarch64-linux-gnu-gcc CGO_CFLAGS="-O2 -Wall -Werror" \
	go test -short -run 'TestConformance$/tiny/[23]/' -exec "qemu-aarch64 -L /usr/aarch64-linux-gnu" .
GOARCH=arm64 CGO_ENABLED=1 CC=aarch64-linux-gnu-gcc CGO_CFLAGS="-O2 -Wall -Werror" \
	go test -run 'TestARace|TestRacesAre' -exec "qemu-aarch64 -L /usr/aarch64-linux-gnu" ./lnc

echo "x86-64 without AVX"
WEFT_TEST_KERNELS=go go test -short -exec "qemu-x86_64 -cpu Nehalem" "${packages[@]}"

echo "x86-64 with AVX2, but no operating-system support for its registers"
WEFT_TEST_KERNELS=go go test -run 'DefaultFamily|KnownResults' -exec "qemu-x86_64 -cpu max,-xsave" ./internal/kernel

echo "32-bit x86"
WEFT_TEST_KERNELS=go GOARCH=386 CGO_ENABLED=0 go test -short "${packages[@]}"

for platform in darwin/arm64 windows/amd64; do
	echo "building for $platform"
	GOOS=${platform%/*} GOARCH=${platform#*/} CGO_ENABLED=0 go build -gcflags='all=-N -l -dwarf=false' ./...
done

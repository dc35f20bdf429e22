//go:build mpi && cgo && linux && openmpi

package libmpi

// #cgo pkg-config: ompi
import "C"

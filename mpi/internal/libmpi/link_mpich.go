//go:build mpi && cgo && linux && mpich && !openmpi

package libmpi

// #cgo pkg-config: mpich
import "C"

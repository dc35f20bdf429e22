//go:build mpi && cgo && linux && !openmpi && !mpich

package libmpi

// Each library has a file of its own, since the build cache sees which files are built, but not which #cgo lines apply.

// #cgo pkg-config: mpi
import "C"

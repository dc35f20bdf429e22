//go:build linux && amd64 && cgo

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/weftfabric/weft/bench/peers/exchange/rival"
)

// The kinds of MPI.
const (
	openMPI  = "Open MPI"
	mpich    = "MPICH"
	intelMPI = "Intel MPI"
)

// installation is one MPI on this machine.
type installation struct {
	kind, version string
	mpirun        string
	prefix        string // empty for a system's own, which has a compiler wrapper instead
	mpicc         string
	library       string // the C loop, once built
}

// noMPI stands for jobs that have only Weft and the bare rivals.
var noMPI = installation{kind: "no MPI"}

func (m installation) String() string { return strings.TrimSpace(m.kind + " " + m.version) }

// buildMPIs returns the MPIs to compare with, ready to run.
func (s *settings) buildMPIs(ctx context.Context, dir string) ([]installation, error) {
	if slices.Equal(s.prefixes, []string{"none"}) {
		return nil, nil
	}
	if !s.hostNetwork {
		if err := tryIsolating(); err != nil {
			return nil, err
		}
	}
	mpis, err := findMPIs(ctx, s.prefixes)
	for i := 0; i < len(mpis) && err == nil; i++ {
		mpis[i].library, err = mpis[i].build(ctx, dir, mpis)
	}
	return mpis, err
}

// findMPIs looks in the given prefixes or, with none, on the PATH and in I_MPI_ROOT. It keeps the first of each kind.
func findMPIs(ctx context.Context, prefixes []string) ([]installation, error) {
	var candidates, found []installation
	named := len(prefixes) > 0
	if !named {
		for _, suffix := range []string{".openmpi", ".mpich", ""} {
			candidates = append(candidates, installation{mpirun: "mpirun" + suffix, mpicc: "mpicc" + suffix})
		}
		prefixes = filepath.SplitList(os.Getenv("I_MPI_ROOT"))
	}
	for _, prefix := range prefixes {
		prefix, err := filepath.Abs(prefix)
		if err != nil {
			return nil, err
		}
		candidates = append(candidates, installation{mpirun: filepath.Join(prefix, "bin", "mpirun"), prefix: prefix})
	}
	for _, m := range candidates {
		banner, err := m.command(ctx, m.mpirun, "--version").Output()
		if err != nil && named {
			return nil, fmt.Errorf("%s: %w", m.mpirun, err)
		}
		switch text := string(banner); {
		case strings.Contains(text, "Intel(R) MPI"):
			m.kind = intelMPI
		case strings.Contains(text, "HYDRA"):
			m.kind = mpich
		case strings.Contains(text, "Open MPI"), strings.Contains(text, "OpenRTE"):
			m.kind = openMPI
		case named:
			return nil, fmt.Errorf("%s is not Open MPI, MPICH or Intel MPI", m.mpirun)
		default:
			continue
		}
		m.version = regexp.MustCompile(`\d+(\.\d+)+`).FindString(string(banner))
		if !slices.ContainsFunc(found, func(other installation) bool { return other.kind == m.kind }) {
			found = append(found, m)
		}
	}
	if found == nil {
		return nil, errors.New("no MPI is installed: put an mpirun on the PATH, name a prefix with -mpi, or say -mpi none")
	}
	return found, nil
}

func (m installation) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // so that mpirun ends its ranks
	cmd.WaitDelay = 5 * time.Second
	cmd.Env = append(os.Environ(), "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", "I_MPI_FABRICS=shm")
	if m.prefix != "" {
		cmd.Env = append(cmd.Env, "PATH="+filepath.Join(m.prefix, "bin")+":"+os.Getenv("PATH"))
	}
	return cmd
}

// build compiles the C loop. Intel's runtime package has no header, and shares MPICH's ABI:
// the header comes from MPICH's prefix, if that is among them, or else from CPATH.
func (m installation) build(ctx context.Context, dir string, all []installation) (string, error) {
	library := filepath.Join(dir, strings.ReplaceAll(m.kind, " ", "")+".so")
	compiler, args := m.mpicc, []string{"-O3", "-shared", "-fPIC", "-o", library, "-x", "c", "-"}
	if m.prefix != "" {
		lib := filepath.Join(m.prefix, "lib")
		compiler, args = "cc", append(args, "-I"+filepath.Join(m.prefix, "include"), "-L"+lib, "-Wl,-rpath,"+lib, "-lmpi")
	}
	for _, other := range all {
		if m.kind == intelMPI && other.kind == mpich && other.prefix != "" {
			args = append(args, "-I"+filepath.Join(other.prefix, "include"))
		}
	}
	cmd := m.command(ctx, compiler, args...)
	cmd.Stdin = strings.NewReader(rival.Source)
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building against %v: %w\n%s", m, err, output)
	}
	return library, nil
}

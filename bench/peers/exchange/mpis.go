//go:build linux && amd64 && cgo

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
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

func (m installation) String() string { return m.kind + " " + m.version }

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
		return nil, errors.New("no MPI is installed: put an mpirun on the PATH, or name a prefix with -mpi")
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

// build compiles the C loop. Intel's runtime package has no header, and shares MPICH's ABI.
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

// run starts this program as the ranks of a job. Unless it is to bind them, they pin their own threads.
func (m installation) run(ctx context.Context, ranks int, j job, isolated bool) ([]sample, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(j)
	if err != nil {
		return nil, err
	}
	args := []string{"-n", strconv.Itoa(ranks)}
	switch {
	case m.kind == openMPI && !j.Bound:
		args = append(args, "--bind-to", "none", "--oversubscribe", "--mca", "mpi_yield_when_idle", strconv.FormatBool(crowded(ranks)))
	case m.kind == intelMPI && !j.Bound:
		args = append(args, "-genv", "I_MPI_PIN", "0")
	case m.kind == mpich && j.Bound:
		args = append(args, "-bind-to", "core") // the other two bind by default
	}
	cmd := m.command(ctx, m.mpirun, append(args, self, "-worker", string(text))...)
	if isolated {
		isolate(cmd)
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("running under %v: %w\n%s", m, err, output)
	}
	text, err = os.ReadFile(j.Output)
	if err != nil {
		return nil, err
	}
	var samples []sample
	err = errors.Join(json.Unmarshal(text, &samples), os.Remove(j.Output))
	return samples, err
}

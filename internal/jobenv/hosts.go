package jobenv

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"
)

// queryTimeout bounds a query to the name service or to the launcher.
const queryTimeout = 5 * time.Second

func spansHosts(evidence string) error {
	return fmt.Errorf("this job spans hosts (%s), and JoinEnv joins one host: call Join of package "+
		"github.com/weftfabric/weft/mpi instead, build with -tags mpi, and start the program with mpirun", evidence)
}

// countHosts refuses a job whose launcher says that it spans hosts, and reports whether the launcher says either way.
func (l *launcher) countHosts(env environment, size int) (known bool, _ error) {
	name, want := env.first(l.localSize), size
	if name == "" && env(slurmRank) == env(l.rank) && l.rank != RankVariable && !outsideSlurmStep(env) {
		// srun is the launcher, whichever variables it was told to set.
		name, want = env.first([]string{"SLURM_STEP_NUM_NODES", "SLURM_NNODES", "SLURM_JOB_NUM_NODES"}), 1
	}
	if name == "" || size == 1 {
		return size == 1, nil
	}
	have, err := env.number(name)
	if err != nil || have == want {
		return true, err
	}
	return true, spansHosts(fmt.Sprintf("%d ranks, and %s=%d", size, name, have))
}

// CheckOneHost refuses a job that spans hosts, where the variables alone did not show it.
// Ranks that meet in a folder may be containers of one host, each with an address of its own.
func (j Job) CheckOneHost(ctx context.Context, inFolder bool) error {
	query, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	var err error
	switch {
	case j.pmiServer != "":
		err = checkProcessMapping(query, j.pmiServer)
	case j.master != "" && !inFolder:
		err = checkMaster(query, j.master)
	}
	if ctx.Err() != nil {
		return nil // Join reports that
	}
	return err
}

// lookUp is replaced by a test.
var lookUp = net.DefaultResolver.LookupNetIP

// checkMaster compares MASTER_ADDR with this host's names and addresses. It does not connect.
func checkMaster(ctx context.Context, master string) error {
	host := strings.Trim(master, "[]")
	if isOwnName(host) {
		return nil
	}
	var addresses []netip.Addr
	evidence := fmt.Sprintf("MASTER_ADDR=%s is not this host", master)
	if literal, err := netip.ParseAddr(host); err == nil {
		addresses = append(addresses, literal)
	} else if addresses, err = lookUp(ctx, "ip", host); err != nil {
		evidence = fmt.Sprintf("MASTER_ADDR=%s is no known name of this host: %v", master, err)
	}
	if slices.ContainsFunc(addresses, mayBeOwn) {
		return nil
	}
	return fmt.Errorf("%w; if its ranks are all on this host, set LOCAL_WORLD_SIZE to WORLD_SIZE, "+
		"or for containers set WEFT_DIR to a folder that they share", spansHosts(evidence))
}

// isOwnName takes the host's name with or without its domain.
func isOwnName(host string) bool {
	own, _ := os.Hostname() // without it, the name is looked up
	host, own = strings.ToLower(host)+".", strings.ToLower(own)+"."
	return host == "localhost." || strings.HasPrefix(host, own) || strings.HasPrefix(own, host)
}

func mayBeOwn(address netip.Addr) bool {
	if address = address.Unmap().WithZone(""); address.IsLoopback() || address.IsUnspecified() {
		return true
	}
	own, err := net.InterfaceAddrs()
	if err != nil {
		return true // a sandbox may forbid the call, and Join still has its timeout
	}
	return slices.ContainsFunc(own, func(a net.Addr) bool {
		network, ok := a.(*net.IPNet)
		return ok && network.IP.Equal(address.AsSlice())
	})
}

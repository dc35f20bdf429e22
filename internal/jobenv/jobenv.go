// Package jobenv reads a process's place in its job from the variables that launchers set.
package jobenv

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The variables of weft launch. JobVariable also tells apart jobs of any other launcher.
const (
	JobVariable  = "WEFT_JOB"
	RankVariable = "WEFT_RANK"
	SizeVariable = "WEFT_SIZE"
)

// Job is one process's place in a job on one host.
type Job struct {
	Launcher   string
	Name       string // equal in all ranks, and in no other running job
	Rank, Size int

	master, pmiServer string // addresses for CheckOneHost to examine, or ""
}

// launcher lists the variables of one way to start a job. Of size and localSize, the first that is set counts.
type launcher struct {
	name      string
	rank      string
	size      []string
	localSize []string
	// Any of ids tells the job from all others. Qualifiers only narrow that down.
	ids, qualifiers []string
}

const (
	slurmRank     = "SLURM_PROCID"
	pmiRank       = "PMI_RANK"
	pmiID         = "PMI_ID"
	torchRank     = "RANK" // which scripts and other launchers set too
	torchRun      = "TORCHELASTIC_RUN_ID"
	torchRestarts = "TORCHELASTIC_MAX_RESTARTS"
)

// launchers is in the order in which they usually nest, innermost first.
var launchers = []launcher{
	{name: "weft launch", rank: RankVariable, size: []string{SizeVariable}, ids: []string{JobVariable}},
	{
		name: "torchrun", rank: torchRank, size: []string{"WORLD_SIZE"}, localSize: []string{"LOCAL_WORLD_SIZE"},
		// The port is all that ranks started by hand have in common. Under torchrun itself, see jobName.
		ids: []string{"MASTER_PORT"}, qualifiers: []string{"MASTER_ADDR", torchRun, "TORCHELASTIC_RESTART_COUNT"},
	},
	{
		name: "Open MPI", rank: "OMPI_COMM_WORLD_RANK", size: []string{"OMPI_COMM_WORLD_SIZE"},
		localSize: []string{"OMPI_COMM_WORLD_LOCAL_SIZE"},
		ids:       []string{"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid"},
		// Before version 5 a job's id is a 16-bit hash, which two jobs may share.
		qualifiers: []string{"OMPI_MCA_orte_precondition_transports", "PMIX_SERVER_URI2"},
	},
	{
		name: "PMI (MPICH or Intel MPI)", rank: pmiRank, size: []string{"PMI_SIZE"},
		localSize: []string{"MPI_LOCALNRANKS", "PMI_LOCAL_SIZE"},
		ids:       []string{"PMI_JOBID", "PMI_KVSNAME"},
	},
	// The size is this host's, and so the job's once CheckOneHost has passed.
	{name: "PMI (MPICH with -pmi-port)", rank: pmiID, size: []string{"MPI_LOCALNRANKS"}, qualifiers: []string{"PMI_PORT"}},
	{
		name: "Slurm", rank: slurmRank, size: []string{"SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"},
		ids: []string{"SLURM_STEP_ID"}, qualifiers: []string{"SLURM_JOB_ID", "SLURM_CLUSTER_NAME", "SLURM_RESTART_COUNT"},
	},
}

type environment func(name string) string

// Read finds the job of the process whose variables getenv returns. Call [Job.CheckOneHost] before joining it.
func Read(getenv func(name string) string) (Job, error) {
	l, err := find(getenv)
	if err != nil {
		return Job{}, err
	}
	return l.read(getenv)
}

// Launched says which launcher started the process and with how many ranks, on any hosts. The size is 0 if none did.
// If it cannot be told which, this is the one with the most.
func Launched(getenv func(name string) string) (by string, size int) {
	env := environment(getenv)
	for _, l := range innermost(env) {
		n, _ := env.number(env.first(l.size))
		if rank, _ := env.number(l.rank); l.rank == pmiID {
			n = max(n, rank+1) // at least
		}
		if n > size {
			by, size = l.name, n
		}
	}
	return by, size
}

func (l *launcher) read(env environment) (Job, error) {
	sizeName := env.first(l.size)
	if sizeName == "" {
		return Job{}, fmt.Errorf("%s is set, as under %s, but %s is not", l.rank, l.name, strings.Join(l.size, " or "))
	}
	rank, rankErr := env.number(l.rank)
	size, sizeErr := env.number(sizeName)
	if err := cmp.Or(rankErr, sizeErr); err != nil {
		return Job{}, err
	}
	if rank >= size && l.rank == pmiID {
		return Job{}, spansHosts(fmt.Sprintf("%s=%d, and %s=%d", l.rank, rank, sizeName, size))
	}
	if rank >= size {
		return Job{}, fmt.Errorf("%s=%d is not below %s=%d", l.rank, rank, sizeName, size)
	}
	job := Job{Launcher: l.name, Rank: rank, Size: size}
	oneHost, err := l.countHosts(env, size)
	switch {
	case err != nil:
		return Job{}, err
	case l.rank == pmiID:
		job.pmiServer = env("PMI_PORT")
	case l.rank == torchRank && !oneHost:
		job.master = env("MASTER_ADDR")
	}
	job.Name, err = l.jobName(env)
	return job, err
}

// outsideSlurmStep recognises a batch script or the shell of salloc, which look like rank 0 of a job.
func outsideSlurmStep(env environment) bool {
	if env("SLURM_STEP_ID") == "" {
		return env("SLURM_JOB_NODELIST") != ""
	}
	const firstSpecialStep = 0xFFFFFFF0
	step, err := strconv.ParseInt(env("SLURM_STEP_ID"), 10, 64)
	return err == nil && (step < 0 || step >= firstSpecialStep)
}

// jobName includes the ids of all launchers, since an inner one's may be unique only within the outer job.
func (l *launcher) jobName(env environment) (string, error) {
	var parts []string
	for _, each := range launchers {
		if each.present(env) {
			parts = append(parts, each.name)
		} else if each.rank == torchRank {
			continue // without RANK, MASTER_PORT does not come from a launcher
		}
		parts = append(parts, env.settings(slices.Concat(each.ids, each.qualifiers))...)
	}
	// The user may name any launcher's job, but the name from an outer weft launch is that of all the jobs within it.
	namedByUser := env(JobVariable) != "" && env(RankVariable) == ""
	identified := env.first(l.ids) != "" // not by MPICH's launcher, which names the job only in its own protocol
	if l.isTorchrun(env) {
		// Another agent may have this one's port and run id, in another container or once this one is killed.
		folder := agentFolder(env)
		parts, identified = append(parts, folder), folder != ""
	}
	if !identified && !namedByUser {
		process, err := l.process(env)
		if err != nil {
			return "", fmt.Errorf("cannot tell this job of %s from others (%w): set %s to a name that is its alone", l.name, err, JobVariable)
		}
		parts = append(parts, process)
	}
	return fmt.Sprintf("%q", parts), nil
}

// isTorchrun tells torchrun itself from whatever else sets RANK.
func (l *launcher) isTorchrun(env environment) bool {
	return l.rank == torchRank && (env(torchRun) == "none" || env(torchRestarts) != "")
}

var errorFile = regexp.MustCompile(`^(.+)/attempt_\d+/\d+/error\.json$`)

// agentFolder returns the log folder to which torchrun's agent has given a random name, or "" if it keeps none.
func agentFolder(env environment) string {
	if match := errorFile.FindStringSubmatch(env("TORCHELASTIC_ERROR_FILE")); match != nil {
		return match[1]
	}
	return ""
}

// settings returns NAME=value for each of the names that is set.
func (env environment) settings(names []string) []string {
	var set []string
	for _, name := range names {
		if env(name) != "" {
			set = append(set, name+"="+env(name))
		}
	}
	return set
}

// first returns the first of the names that is set, or "".
func (env environment) first(names []string) string {
	for _, name := range names {
		if env(name) != "" {
			return name
		}
	}
	return ""
}

func (env environment) number(name string) (int, error) {
	n, err := strconv.Atoi(strings.TrimSpace(env(name)))
	if err != nil || n < 0 {
		return 0, fmt.Errorf("%s=%q is not a whole number of zero or more", name, env(name))
	}
	return n, nil
}

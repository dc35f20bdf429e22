package jobenv

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ErrNoLauncher is matched by the error for a process that shows no sign of being a rank of a job.
var ErrNoLauncher = errors.New("no launcher started this process")

// otherRanks are variables that number a process within a job, though Weft cannot join by them.
var otherRanks = []string{"LOCAL_RANK", "PMIX_RANK", "MV2_COMM_WORLD_RANK", "PALS_RANKID", "FLUX_TASK_RANK"}

// unlaunched is the error for a process to which no launcher has given a place. With only some of a launcher's variables
// it may yet be one of many, which must not each go on alone, so the error is then no [ErrNoLauncher].
func unlaunched(env environment) error {
	advice := "run it with `weft launch -n N -- PROGRAM`, mpirun, srun or torchrun, or call Join or Run instead"
	if env(slurmRank) != "" {
		advice = "it is in a Slurm allocation, but srun did not start it: put srun, or `weft launch -n N --`, before the program"
	}
	for i := range launchers {
		if set := launchers[i].traces(env); set != nil {
			return fmt.Errorf("no launcher gave this process a rank and a size, yet it has %s, as under %s: set the rest, or unset that; otherwise %s",
				strings.Join(set, " "), launchers[i].name, advice)
		}
	}
	for _, name := range otherRanks {
		if _, err := env.number(name); err == nil {
			return fmt.Errorf("this process has %s=%s, but no launcher that Weft knows gave it a rank and a size: %s", name, env(name), advice)
		}
	}
	return fmt.Errorf("%w: %s", ErrNoLauncher, advice)
}

// traces returns the settings which suggest that the launcher started this process, though it is not present.
func (l *launcher) traces(env environment) []string {
	names := slices.Concat([]string{l.rank}, l.size, l.localSize)
	switch l.rank {
	case RankVariable: // users set JobVariable for any launcher
	case torchRank: // and MASTER_PORT once for all their programs
		if _, err := env.number(torchRank); err != nil {
			names = names[1:] // another use of the word
		}
		names = append(names, torchRun)
	case slurmRank:
		if rank := env(slurmRank); outsideSlurmStep(env) && (rank == "" || rank == "0") {
			return nil // a batch script or a shell, which runs once
		}
		fallthrough
	default:
		names = append(names, l.ids...)
	}
	return env.settings(names)
}

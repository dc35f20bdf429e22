package jobenv_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// nested returns what a process finds whose ancestors, from the outermost, each added some settings for their child.
func nested(t *testing.T, question string, settings ...string) string {
	t.Helper()
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	var words []string
	for _, added := range settings {
		words = append(words, "sh", "-c", added+` "$@"; true`, "sh")
	}
	output, err := exec.CommandContext(t.Context(), words[0], append(words[1:], os.Args[0], question)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(output))
}

func TestAncestorsTellWhichLauncherIsInnermost(t *testing.T) {
	const (
		alone   = "RANK=0 WORLD_SIZE=1 "
		spawned = "RANK=2 WORLD_SIZE=3 "
		oneTask = srun + "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1 "
	)
	for _, test := range []struct {
		settings []string
		want     string
	}{
		{[]string{alone, openMPI}, "Open MPI 1 4"},
		{[]string{alone, hydra, ""}, "PMI (MPICH or Intel MPI) 1 4"},
		{[]string{"RANK=1 WORLD_SIZE=2", srun}, "Slurm 1 4"},
		{[]string{torchrun + "RANK=3", openMPI}, "Open MPI 1 4"},
		{[]string{weft + "WEFT_RANK=3", openMPI}, "Open MPI 1 4"},
		{[]string{openMPI, alone}, "torchrun 0 1"},
		{[]string{oneTask, spawned}, "torchrun 2 3"},
		{[]string{srun, spawned, ""}, "torchrun 2 3"},
		{[]string{"RANK=2 WORLD_SIZE=8", openMPI, spawned}, "torchrun 2 3"},
	} {
		if got := nested(t, "print-place", test.settings...); got != test.want+" <nil>" {
			t.Errorf("under %q: got %s, want %s", test.settings, got, test.want)
		}
	}
}

func TestAnOuterLaunchersIDDoesNotStandForTheInnerJobs(t *testing.T) {
	for _, outer := range []string{weft, srun} {
		if first, second := nested(t, "print-name", outer, hydra), nested(t, "print-name", outer, hydra); first == second {
			t.Errorf("two jobs are both called %s", first)
		}
	}
}

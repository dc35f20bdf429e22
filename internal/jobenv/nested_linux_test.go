package jobenv_test

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/weftfabric/weft/internal/testutil/expect"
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

func TestOnlyRanksStartedByHandMeetAcrossParents(t *testing.T) {
	const byHand = "RANK=1 WORLD_SIZE=4 MASTER_ADDR=localhost MASTER_PORT=29500 "
	for settings, meet := range map[string]bool{
		byHand: true, byHand + "TORCHELASTIC_RUN_ID=chosen": true, agent: true, torchrun + "WEFT_JOB=a": true,
		torchrun: false, agent + "TORCHELASTIC_ERROR_FILE= TORCHELASTIC_RUN_ID=1": false,
	} {
		first, second := nested(t, "print-name", settings), nested(t, "print-name", settings)
		if (first == second) != meet || !strings.HasSuffix(first, "<nil>") {
			t.Errorf("under %s, the children of two processes are in %s and %s", settings, first, second)
		}
	}
}

// readAsOrphan returns what a rank finds once its launcher, which holds the other end of descriptor 4, has exited.
func readAsOrphan(t *testing.T, command string) string {
	t.Helper()
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	told, tell, err := os.Pipe()
	expect.NoError(t, err)
	defer told.Close()
	output, input, err := os.Pipe()
	expect.NoError(t, err)
	defer output.Close()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	expect.NoError(t, err)
	socket := os.NewFile(uintptr(pair[0]), "PMI_FD")
	defer socket.Close()

	launcher := exec.CommandContext(t.Context(), "sh", "-c", command+` "$0" print-name-when-told &`, os.Args[0])
	launcher.Stdout, launcher.ExtraFiles, launcher.SysProcAttr = input, []*os.File{told, socket}, &syscall.SysProcAttr{Setsid: true}
	expect.NoError(t, errors.Join(launcher.Run(), syscall.Close(pair[1]), input.Close(), tell.Close()))
	text, err := io.ReadAll(output)
	expect.NoError(t, err)
	return strings.TrimSpace(string(text))
}

func TestOrphansAreNotKnownByTheProcessThatAdoptsThem(t *testing.T) {
	if _, err := exec.LookPath("setsid"); err != nil {
		t.Skip(err)
	}
	const refused = "the process that started this rank has exited"
	for command, want := range map[string]string{
		"RANK=1 WORLD_SIZE=4":                     refused,
		hydra + "PMI_FD=4 setsid":                 refused,
		agent + "TORCHELASTIC_ERROR_FILE= setsid": refused,
		agent + "setsid":                          `none_b"] <nil>`,
	} {
		if got := readAsOrphan(t, command); !strings.Contains(got, want) {
			t.Errorf("under %s: got %s, want %s", command, got, want)
		}
	}
}

package jobenv_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/weftfabric/weft/internal/jobenv"
)

// with returns an environment of NAME=value words, of which later ones win.
func with(settings string) func(string) string {
	values := map[string]string{}
	for setting := range strings.FieldsSeq(settings) {
		name, value, _ := strings.Cut(setting, "=")
		values[name] = value
	}
	return func(name string) string { return values[name] }
}

const (
	weft     = "WEFT_RANK=1 WEFT_SIZE=4 WEFT_JOB=a "
	openMPI  = "OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=4 OMPI_COMM_WORLD_LOCAL_SIZE=4 PMIX_NAMESPACE=77 "
	hydra    = "PMI_RANK=1 PMI_SIZE=4 MPI_LOCALNRANKS=4 "
	torchrun = "RANK=1 WORLD_SIZE=4 LOCAL_WORLD_SIZE=4 MASTER_ADDR=localhost MASTER_PORT=29500 TORCHELASTIC_RUN_ID=none "
	agent    = torchrun + "TORCHELASTIC_MAX_RESTARTS=0 TORCHELASTIC_ERROR_FILE=/tmp/torchelastic_a/none_b/attempt_0/1/error.json "
	pmiPort  = "PMI_ID=1 PMI_PORT=localhost:1 MPI_LOCALNRANKS=4 "
	srun     = "SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=4 SLURM_NTASKS=16 SLURM_STEP_NUM_NODES=1 SLURM_NNODES=4 SLURM_JOB_ID=9 SLURM_STEP_ID=0 "
	sbatch   = "SLURM_PROCID=0 SLURM_NTASKS=16 SLURM_NNODES=4 SLURM_JOB_ID=9 SLURM_JOB_NODELIST=n[1-4] "
)

func read(t *testing.T, settings string) jobenv.Job {
	t.Helper()
	if os.Getppid() == 0 {
		t.Skip("needs a parent in this pid namespace, to stand for the launcher")
	}
	job, err := jobenv.Read(with(settings))
	if err != nil {
		t.Fatalf("%s: %v", settings, err)
	}
	return job
}

func TestTheInnermostLauncherCounts(t *testing.T) {
	for settings, launcher := range map[string]string{
		weft: "weft", openMPI: "Open MPI", hydra: "PMI", pmiPort: "PMI", torchrun: "torchrun", srun: "Slurm",
		sbatch + openMPI:                    "Open MPI",
		sbatch + hydra:                      "PMI",
		sbatch + torchrun:                   "torchrun",
		srun + "RANK=1 WORLD_SIZE=4":        "Slurm",
		srun + "SLURM_PROCID=3 " + torchrun: "torchrun",
		srun + "SLURM_PROCID=3 " + weft:     "weft",
		srun + "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1 RANK=1 WORLD_SIZE=4": "torchrun",
		"RANK=7 " + srun: "Slurm",
		srun + "PMI_RANK=1 PMI_SIZE=4 PMI_JOBID=9.0":                  "PMI",
		sbatch + "SLURM_PROCID=1 " + weft:                             "weft",
		openMPI + "OMPI_COMM_WORLD_LOCAL_SIZE=1 " + weft:              "weft",
		"SLURM_PROCID=1 SLURM_NTASKS=4 SLURM_NNODES=1 SLURM_JOB_ID=9": "Slurm",
	} {
		if job := read(t, settings); !strings.HasPrefix(job.Launcher, launcher) || job.Rank != 1 || job.Size != 4 {
			t.Errorf("%s: got %+v, want rank 1 of 4 under %s", settings, job, launcher)
		}
	}
}

func TestRanksShareANameAndJobsDoNot(t *testing.T) {
	const otherRank = "WEFT_RANK=2 OMPI_COMM_WORLD_RANK=2 PMI_RANK=2 PMI_ID=2 RANK=2 SLURM_PROCID=2"
	for settings, differences := range map[string]string{
		weft:     "WEFT_JOB=b",
		openMPI:  "PMIX_NAMESPACE=78 OMPI_MCA_orte_precondition_transports=ab-cd WEFT_JOB=b",
		hydra:    "PMI_KVSNAME=kvs_1 WEFT_JOB=b",
		torchrun: "MASTER_PORT=29501 TORCHELASTIC_RUN_ID=x TORCHELASTIC_RESTART_COUNT=1",
		srun:     "SLURM_JOB_ID=10 SLURM_STEP_ID=1 SLURM_RESTART_COUNT=1",
		pmiPort:  "PMI_PORT=localhost:2",
	} {
		job := read(t, settings)
		for setting := range strings.FieldsSeq(otherRank) {
			if name, _, _ := strings.Cut(setting, "="); with(settings)(name) != "" {
				if peer := read(t, settings+setting); peer.Rank != 2 || peer.Name != job.Name {
					t.Errorf("%+v and %+v should be ranks of one job", job, peer)
				}
			}
		}
		for difference := range strings.FieldsSeq(differences) {
			if read(t, settings+difference).Name == job.Name {
				t.Errorf("under %s, a job with %s has the same name", job.Launcher, difference)
			}
		}
	}
}

func TestTorchrunAgentsAreKnownByTheirLogFolders(t *testing.T) {
	const errorFile = "TORCHELASTIC_ERROR_FILE=/tmp/torchelastic_a/"
	for _, named := range []string{"", "WEFT_JOB=train ", "TORCHELASTIC_RUN_ID=1 "} {
		job := read(t, agent+named)
		if peer := read(t, agent+named+"RANK=2 "+errorFile+"none_b/attempt_0/2/error.json"); peer.Name != job.Name {
			t.Errorf("ranks of one agent are in %s and %s", job.Name, peer.Name)
		}
		if other := read(t, agent+named+errorFile+"none_c/attempt_0/1/error.json"); other.Name == job.Name {
			t.Errorf("two agents' jobs are both called %s", job.Name)
		}
	}
}

func TestANameHasTheIDsOfEveryLauncher(t *testing.T) {
	const exported = "RANK=1 WORLD_SIZE=4 MASTER_PORT=29500 "
	for _, test := range [][2]string{
		{srun + exported, "SLURM_JOB_ID=10"},
		{srun + exported, "SLURM_STEP_ID=1"},
		{srun + exported, "MASTER_PORT=29501"},
		{sbatch + exported, "SLURM_JOB_ID=10"},
		{openMPI + torchrun, "PMIX_NAMESPACE=78"},
		{srun + weft, "SLURM_JOB_ID=10"},
	} {
		if read(t, test[0]).Name == read(t, test[0]+test[1]).Name {
			t.Errorf("under %s, a job with %s has the same name", test[0], test[1])
		}
	}
}

func TestRefusals(t *testing.T) {
	const spans = "build with -tags mpi"
	for settings, words := range map[string]string{
		"":                              "no launcher",
		"RANK=3":                        "no launcher",
		openMPI + "RANK=0 WORLD_SIZE=1": "torchrun (RANK=0 WORLD_SIZE=1) and Open MPI (OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=4) disagree",
		srun + "RANK=1 WORLD_SIZE=2":    "and Slurm (SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=4) disagree",
		openMPI + hydra + "PMI_RANK=2":  "disagree",
		openMPI + "OMPI_COMM_WORLD_LOCAL_SIZE=2 RANK=1 WORLD_SIZE=4": spans,
		"PMI_RANK=0":                                          "but PMI_SIZE is not",
		weft + "WEFT_RANK=x":                                  `WEFT_RANK="x"`,
		weft + "WEFT_SIZE=-4":                                 `WEFT_SIZE="-4"`,
		weft + "WEFT_RANK=4":                                  "WEFT_RANK=4 is not below WEFT_SIZE=4",
		sbatch:                                                "srun did not start it",
		sbatch + "SLURM_STEP_ID=4294967290":                   "srun did not start it",
		openMPI + "OMPI_COMM_WORLD_LOCAL_SIZE=2":              spans,
		pmiPort + "PMI_ID=4":                                  spans,
		hydra + "MPI_LOCALNRANKS=3":                           spans,
		torchrun + "LOCAL_WORLD_SIZE=1":                       spans,
		srun + "SLURM_STEP_NUM_NODES=2":                       spans,
		srun + "SLURM_STEP_NUM_NODES=2 PMI_RANK=1 PMI_SIZE=4": spans,
	} {
		_, err := jobenv.Read(with(settings))
		if !strings.Contains(fmt.Sprint(err), words) {
			t.Errorf("%s: got %v, want %q", settings, err, words)
		}
		if alone := settings == "" || strings.HasPrefix(settings, sbatch); errors.Is(err, jobenv.ErrNoLauncher) != alone {
			t.Errorf("%s: got %v; want ErrNoLauncher: %t", settings, err, alone)
		}
	}
}

func TestLaunched(t *testing.T) {
	for settings, want := range map[string]int{"": 0, sbatch: 0, hydra + "MPI_LOCALNRANKS=1": 4, pmiPort: 4, pmiPort + "MPI_LOCALNRANKS=1": 2} {
		if _, size := jobenv.Launched(with(settings)); size != want {
			t.Errorf("%s: size %d, want %d", settings, size, want)
		}
	}
}

func TestMain(m *testing.M) {
	switch job, err := jobenv.Read(os.Getenv); os.Args[len(os.Args)-1] {
	case "print-name":
		fmt.Println(job.Name, err)
	case "print-name-when-told":
		_, _ = io.Copy(io.Discard, os.NewFile(3, "told"))
		job, err = jobenv.Read(os.Getenv)
		fmt.Println(job.Name, err)
	case "print-place":
		fmt.Println(job.Launcher, job.Rank, job.Size, err)
	default:
		os.Exit(m.Run())
	}
}

func TestAJobWithNoIDIsKnownByItsLauncher(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	launch := func() string {
		// The second rank is inside a wrapper script.
		const script = `export PMI_SIZE=2; PMI_RANK=0 "$0" print-name; PMI_RANK=1 sh -c '"$0" print-name; true' "$0"; true`
		output, err := exec.CommandContext(t.Context(), "sh", "-c", script, os.Args[0]).Output()
		names := strings.Split(string(output), "\n")
		if err != nil || len(names) != 3 || names[0] != names[1] || !strings.HasSuffix(names[0], "<nil>") {
			t.Fatalf("the ranks of one job printed %q: %v", output, err)
		}
		return names[0]
	}
	if first, second := launch(), launch(); first == second {
		t.Errorf("two jobs are both called %s", first)
	}
}

package jobenv_test

import (
	"errors"
	"testing"

	"github.com/weftfabric/weft/internal/jobenv"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

func TestAProcessOnItsOwnHasNoLauncher(t *testing.T) {
	for _, settings := range []string{
		"", "RANK=captain", "LOCAL_RANK=-1", "WEFT_JOB=a", "MASTER_ADDR=localhost MASTER_PORT=29500",
		sbatch, sbatch + "SLURM_PROCID=", sbatch + "SLURM_STEP_ID=4294967290",
	} {
		if _, err := jobenv.Read(with(settings)); !errors.Is(err, jobenv.ErrNoLauncher) {
			t.Errorf("%s: got %v", settings, err)
		}
	}
}

func TestHalfALauncherIsNotNone(t *testing.T) {
	for settings, words := range map[string]string{
		weft + "WEFT_RANK=":               "WEFT_SIZE=4, as under weft launch",
		openMPI + "OMPI_COMM_WORLD_RANK=": "OMPI_COMM_WORLD_SIZE=4",
		hydra + "PMI_RANK=":               "PMI_SIZE=4",
		pmiPort + "PMI_PORT=":             "MPI_LOCALNRANKS=4",
		torchrun + "RANK=":                "WORLD_SIZE=4",
		srun + "SLURM_PROCID=":            "SLURM_STEP_NUM_TASKS=4",
		sbatch + "SLURM_PROCID=3":         "SLURM_PROCID=3",
		sbatch + "WORLD_SIZE=16":          "srun did not start it",
		"RANK=0":                          "RANK=0, as under torchrun",
		"LOCAL_RANK=1":                    "LOCAL_RANK=1, but no launcher that Weft knows",
		"FLUX_TASK_RANK=0":                "FLUX_TASK_RANK=0",
		"PMIX_NAMESPACE=77":               "PMIX_NAMESPACE=77",
	} {
		_, err := jobenv.Read(with(settings))
		expect.Error(t, err, nil, words)
		if errors.Is(err, jobenv.ErrNoLauncher) {
			t.Errorf("%s passes for no launcher", settings)
		}
	}
}

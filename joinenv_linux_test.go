package weft_test

import (
	"context"
	"testing"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

func TestJoinEnvRefusesAMasterOnAnotherHostUnlessRanksMeetInAFolder(t *testing.T) {
	for name, value := range map[string]string{"RANK": "1", "WORLD_SIZE": "2", "MASTER_ADDR": "203.0.113.9", "MASTER_PORT": "29500"} {
		t.Setenv(name, value)
	}
	_, err := weft.JoinEnv(t.Context(), weft.Options{Timeout: time.Millisecond})
	expect.Error(t, err, nil, "spans hosts", "MASTER_ADDR=203.0.113.9", "weft/mpi")
	_, err = weft.JoinEnv(t.Context(), weft.Options{Timeout: time.Millisecond, Dir: t.TempDir()})
	expect.Error(t, err, context.DeadlineExceeded, "waiting for rank 0")
}

package emulator_test

import (
	"context"
	"errors"
	"testing"

	"github.com/weftfabric/weft/emulator"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/lnc"
)

func TestCheckReachesTheCores(t *testing.T) {
	readUnwritten := func(_ context.Context, core *emulator.Core) error {
		src, srcErr := lnc.NewTile[float32](core.LNC, lnc.PrivateHBM, 1, 4)
		dst, dstErr := lnc.NewTile[float32](core.LNC, lnc.SBUF, 1, 4)
		return errors.Join(srcErr, dstErr, lnc.DMACopy(core.LNC, dst, src))
	}
	_, err := emulator.Run(t.Context(), square(t), emulator.Options{}, readUnwritten)
	expect.NoError(t, err)
	_, err = emulator.Run(t.Context(), square(t), emulator.Options{Check: true}, readUnwritten)
	expect.Error(t, err, nil, "check_test.go", "nothing wrote")
}

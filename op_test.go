package weft_test

import (
	"fmt"
	"testing"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/kernel"
)

func TestEveryOperationIsExported(t *testing.T) {
	if got, want := fmt.Sprintf("%v", []weft.Op{weft.Add, weft.Max, weft.Min, weft.Avg, weft.Prod, weft.And, weft.Or, weft.Xor}), fmt.Sprintf("%v", kernel.Ops()); got != want {
		t.Errorf("package weft has %s of %s", got, want)
	}
}

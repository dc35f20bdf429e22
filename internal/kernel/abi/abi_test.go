package abi

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weftfabric/weft/internal/testutil/expect"
)

// checkEnum holds the names and values of a table to those of an enum in the C header.
func checkEnum[E enum](t *testing.T, name string, values []E, parse func(string) (E, error)) {
	header, err := os.ReadFile("../../../native/weft.h")
	expect.NoError(t, err)
	body := regexp.MustCompile(`(?s)enum ` + name + ` \{.*?\}`).FindString(string(header))
	var want []string
	for _, value := range values {
		want = append(want, fmt.Sprintf("WEFT_%s = %d", strings.ToUpper(value.String()), uint8(value)))
		if parsed, err := parse(value.String()); parsed != value || err != nil {
			t.Errorf("%q parses as %v, %v", value, parsed, err)
		}
	}
	if got := regexp.MustCompile(`WEFT_\w+ = \d+`).FindAllString(body, -1); !slices.Equal(got, want) {
		t.Errorf("%s has %q, want %q", name, got, want)
	}
}

func TestTypes(t *testing.T) {
	checkEnum(t, "weft_type", Types(), ParseType)
	bits := regexp.MustCompile(`\d+`)
	for _, typ := range Types() {
		if bits.FindString(typ.String()) != fmt.Sprint(8*typ.Size()) {
			t.Errorf("%q has %d bytes", typ, typ.Size())
		}
	}
	if invalid := Type(200); invalid.Valid() || invalid.Size() != 0 || invalid.String() != "Type(200)" {
		t.Errorf("%v passes for a type", invalid)
	}
}

func TestOps(t *testing.T) {
	checkEnum(t, "weft_op", Ops(), ParseOp)
	_, err := ParseOp("sum")
	expect.Error(t, err, nil, "add, max, min")
	got := []Type{Accumulator(BFloat16, Add, 3), Accumulator(BFloat16, Add, 2), Accumulator(BFloat16, Max, 3), Accumulator(Int8, Add, 3)}
	if !slices.Equal(got, []Type{Float32, BFloat16, BFloat16, Int8}) {
		t.Errorf("the accumulators are %v", got)
	}
}

package names

import (
	"testing"

	"github.com/weftfabric/weft/internal/kernel"
)

func TestBytes(t *testing.T) {
	for text, want := range map[string]int64{
		"0": 0, "010": 10, "512B": 512, "4k": 4096, "4 KiB": 4096, "1.5M": 3 << 19, "2GB": 2 << 30, "1T": 1 << 40, "8 bytes": 8,
	} {
		if got, err := Bytes(text); got != want || err != nil {
			t.Errorf("Bytes(%q) = %d, %v; want %d", text, got, err, want)
		}
		if got, err := Bytes(FormatBytes(want)); got != want || err != nil {
			t.Errorf("%d is written as %s, which reads as %d, %v", want, FormatBytes(want), got, err)
		}
	}
	for _, text := range []string{"", "-1", "K", "1.5", "4X", "4iB", "1,024", "99999999999T", "1e3"} {
		if got, err := Bytes(text); err == nil {
			t.Errorf("Bytes(%q) = %d, want an error", text, got)
		}
	}
}

func TestNames(t *testing.T) {
	for name, want := range map[string]kernel.Type{"BF16": kernel.BFloat16, "float": kernel.Float32, "f8e4m3": kernel.Float8E4M3FN, "float8_e4m3": kernel.Float8E4M3} {
		if got, err := Type(name); got != want || err != nil {
			t.Errorf("Type(%q) = %v, %v; want %v", name, got, err, want)
		}
	}
	for name, want := range map[string]kernel.Op{"Maximum": kernel.Max, "BAND": kernel.And, "bitwise_or": kernel.Or, "xor": kernel.Xor} {
		if got, err := Op(name); got != want || err != nil {
			t.Errorf("Op(%q) = %v, %v; want %v", name, got, err, want)
		}
	}
	if _, err := Op("logical_and"); err == nil {
		t.Error("logical_and is accepted")
	}
}

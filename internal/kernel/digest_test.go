package kernel

import (
	"crypto/sha256"
	"encoding/csv"
	"encoding/hex"
	"flag"
	"os"
	"strconv"
	"testing"
	"unsafe"

	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/sharedtest"
)

var exhaustive = flag.Bool("exhaustive", false, "also hash all 2^32 sums of each 16-bit float")

// readRows returns the rows under a table's heading.
func readRows(t *testing.T, path string) [][]string {
	file, err := os.Open(path)
	expect.NoError(t, err)
	defer file.Close()
	reader := csv.NewReader(file)
	reader.Comma, reader.Comment = '\t', '#'
	rows, err := reader.ReadAll()
	if err != nil || len(rows) < 2 {
		t.Fatalf("%d rows, %v", len(rows), err)
	}
	return rows[1:]
}

// TestAdditionTables compares whole tables of sums with digests that ml_dtypes gave.
func TestAdditionTables(t *testing.T) {
	for _, row := range readRows(t, sharedtest.Path(t, "vectors", "add.tsv")) {
		t.Run(row[0]+"-step"+row[1], func(t *testing.T) {
			typ, err := ParseType(row[0])
			expect.NoError(t, err)
			step, err := strconv.Atoi(row[1])
			expect.NoError(t, err)
			if typ.Size() == 2 && (step == 1 && !*exhaustive || testing.Short() || raceEnabled) {
				t.Skip("step 1 needs -exhaustive, and any step a run without -short and -race")
			}
			eachFamily(t, func(t *testing.T, d *dispatcher) {
				digest := additionDigest[uint8]
				if typ.Size() == 2 {
					digest = additionDigest[uint16]
				}
				if got := digest(d, typ, step); got != row[2] {
					t.Errorf("digest %s, want %s", got, row[2])
				}
			})
		})
	}
}

func additionDigest[T uint8 | uint16](d *dispatcher, typ Type, step int) string {
	n := int(^T(0)) + 1
	a, b, bytes := make([]T, n), make([]T, n), make([]byte, n*typ.Size())
	for i := range b {
		b[i] = T(i)
	}
	sums, largest := unsafe.Slice((*T)(pointer(bytes)), n), T(typ.LargestOrdered())
	hash := sha256.New()
	for bits := 0; bits < n; bits += step {
		for i := range a {
			a[i] = T(bits)
		}
		d.reduce(typ, Add, pointer(sums), pointer(a), pointer(b), n)
		for i, sum := range sums {
			if sum&(^T(0)>>1) > largest {
				sums[i] = ^T(0)
			}
		}
		hash.Write(bytes)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

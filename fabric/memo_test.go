package fabric

import "testing"

func TestMemoKeepsColumnsWithinItsLimit(t *testing.T) {
	var m memo[int, struct{}]
	computed := 0
	for key := range 10 {
		for range 2 {
			m.get(key, func() []struct{} {
				computed++
				return make([]struct{}, memoLimit/4)
			})
		}
		if len(m.columns) > 4 {
			t.Fatalf("%d columns are kept, each a quarter of the limit", len(m.columns))
		}
	}
	if computed != 10 {
		t.Errorf("10 columns were computed %d times", computed)
	}
}

package cluster

import "testing"

func TestOnlyTheTwoChipsOfACardAreMates(t *testing.T) {
	c := &Cluster{Chips: []Chip{
		{Host: "a", BoardID: 1}, {Host: "b", BoardID: 1}, {Host: "a", BoardID: 1},
		{Host: "c"}, {Host: "c"},
		{Host: "d", BoardID: 2, Revision: "WH"}, {Host: "d", BoardID: 2, Revision: "WH"},
	}}
	equal(t, c.Mates(), []int{2, 1, 0, 3, 4, 5, 6})
}

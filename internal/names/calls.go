package names

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// The calls that can be timed, as reports name them.
const (
	AllReduce     = "all-reduce"
	ReduceScatter = "reduce-scatter"
	AllGather     = "all-gather"
	AllToAll      = "all-to-all"
	Reduce        = "reduce"
	Broadcast     = "broadcast"
	Barrier       = "barrier"
	SendRecv      = "sendrecv"
	Fused         = "sendrecv-reduce"
	Unfused       = "sendrecv-unfused"
	TileSendRecv  = "lnc-sendrecv"
	TileFused     = "lnc-sendrecv-compute"
	TileUnfused   = "lnc-unfused"
	Kernel        = "kernel"
)

var (
	collectives = []string{AllReduce, ReduceScatter, AllGather, AllToAll, Reduce, Broadcast, Barrier}
	tileCalls   = []string{TileFused, TileUnfused, TileSendRecv}
	allCalls    = slices.Concat(collectives, []string{Fused, Unfused, SendRecv}, tileCalls, []string{Kernel})

	callGroups = map[string][]string{
		"collectives": collectives, "fusion": {Fused, Unfused}, "lnc": tileCalls, "all": allCalls,
	}
	callAliases = map[string]string{
		"allr": AllReduce, "allg": AllGather, "redsct": ReduceScatter, "bcast": Broadcast, "kernels": Kernel,
		"fused": Fused, "unfused": Unfused, "sendrecvcompute": TileFused, "sendrecvtensortensor": TileUnfused,
	}
)

// squeeze makes AllReduce, all-reduce and all_reduce_perf the same.
func squeeze(name string) string {
	return strings.TrimSuffix(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name), "perf")
}

// Call reads the name of one call, as Weft, nccl-tests, nccom-test or NKI spells it.
func Call(name string) (call string, ok bool) {
	name = squeeze(name)
	if i := slices.IndexFunc(allCalls, func(call string) bool { return squeeze(call) == name }); i >= 0 {
		return allCalls[i], true
	}
	call, ok = callAliases[name]
	return call, ok
}

// Calls reads the name of a call or of a group of calls.
func Calls(name string) ([]string, error) {
	if group, ok := callGroups[squeeze(name)]; ok {
		return slices.Clone(group), nil
	}
	if call, ok := Call(name); ok {
		return []string{call}, nil
	}
	return nil, fmt.Errorf("unknown call %q: want one of %s, or a group: collectives, fusion, lnc, all", name, strings.Join(allCalls, ", "))
}

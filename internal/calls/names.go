package calls

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// normalise makes AllReduce, all-reduce and all_reduce_perf the same.
func normalise(name string) string {
	return strings.TrimSuffix(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name), "perf")
}

var byName = func() map[string]*Call {
	index := map[string]*Call{}
	for _, c := range All {
		index[normalise(c.Name)] = c
		for _, alias := range c.Aliases {
			index[alias] = c
		}
	}
	return index
}()

// Find returns the call that Weft, nccl-tests, nccom-test or NKI knows by a name, or nil.
func Find(name string) *Call { return byName[normalise(name)] }

// Select reads the name of a call, or of a group of calls, or "all".
func Select(name string) ([]*Call, error) {
	key, one := normalise(name), Find(name)
	selected := Where(func(c *Call) bool { return c == one || key == "all" || key == c.Group && key != "" })
	if len(selected) == 0 {
		return nil, fmt.Errorf("unknown call %q: want one of %s, or a group: %s, all",
			name, strings.Join(Names(All), ", "), strings.Join(Groups(), ", "))
	}
	return selected, nil
}

// Names returns the name of each call.
func Names(list []*Call) (names []string) {
	for _, c := range list {
		names = append(names, c.Name)
	}
	return names
}

// Groups returns the names of the groups.
func Groups() (groups []string) {
	for _, c := range All {
		if c.Group != "" && !slices.Contains(groups, c.Group) {
			groups = append(groups, c.Group)
		}
	}
	return groups
}

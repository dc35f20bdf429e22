package match

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/internal/planner/spelling"
)

// matchHosts pairs the hosts that share the most chips, and then those that share a name.
func (m matcher) matchHosts() {
	pair := func(old, now string) {
		_, oldTaken := m.old.HostTwin[old]
		_, nowTaken := m.now.HostTwin[now]
		if !oldTaken && !nowTaken {
			m.old.HostTwin[old], m.now.HostTwin[now] = now, old
		}
	}
	byChips := func(trusted func(old, now string) bool) {
		shared := map[[2]string]int{}
		for _, chip := range m.old.Chips {
			if i, ok := m.now.ByID[chip.UniqueID]; ok {
				hosts := [2]string{chip.Host, m.now.Chips[i].Host}
				shared[hosts] += 2
				if hosts[0] == hosts[1] { // the name breaks a tie
					shared[hosts] |= 1
				}
			}
		}
		for _, hosts := range slices.SortedFunc(maps.Keys(shared), func(x, y [2]string) int {
			return cmp.Or(shared[y]-shared[x], slices.Compare(x[:], y[:]))
		}) {
			if trusted(hosts[0], hosts[1]) {
				pair(hosts[0], hosts[1])
			}
		}
	}
	byName := func(name func(s *Side, host string) string) {
		named := map[string][]string{}
		for _, host := range m.now.Hosts() {
			named[name(m.now, host)] = append(named[name(m.now, host)], host)
		}
		for _, old := range m.old.Hosts() {
			for _, now := range named[name(m.old, old)] {
				pair(old, now)
			}
		}
	}
	byChips(func(old, now string) bool { return !m.old.Anonymous(old) && !m.now.Anonymous(now) })
	if len(m.old.Sources)+len(m.now.Sources) == 0 { // captures, whose files may have kept their names
		byName(func(_ *Side, host string) string { return host })
	}
	byName((*Side).Hostname)
	if len(m.old.ChipsOf) == 1 && len(m.now.ChipsOf) == 1 {
		byChips(func(_, _ string) bool { return true }) // a lone host's made-up ids are the same each time
		if old, now := m.old.Chips[0].Host, m.now.Chips[0].Host; m.old.nameless(old) || m.now.nameless(now) {
			pair(old, now)
		}
	}
}

// nameless is true of the host of a cabling descriptor that has no deployment descriptor.
func (s *Side) nameless(host string) bool {
	return s.Described(host) && s.Places[host] == cluster.Place{}
}

// checkHosts refuses a descriptor none of whose hosts the other side has.
func (m matcher) checkHosts() error {
	if len(m.old.HostTwin) > 0 || len(m.old.Chips) == 0 || len(m.now.Chips) == 0 {
		return nil
	}
	for _, sides := range [][2]*Side{{m.old, m.now}, {m.now, m.old}} {
		s, other := sides[0], sides[1]
		host := s.Chips[0].Host
		if !s.Described(host) {
			continue
		}
		if s.nameless(host) {
			return fmt.Errorf("%s does not name its host, which could be any of %d; give its deployment descriptor too", s.Files[host], len(other.ChipsOf))
		}
		var names []string
		for _, theirs := range other.Hosts() {
			names = append(names, other.Hostname(theirs))
		}
		advice := "hosts match by name"
		if !other.Described(other.Chips[0].Host) {
			advice += ", so name each capture after its host, or give --hostname CAPTURE=NAME"
		}
		return fmt.Errorf("no host of %s is in the other cluster: it has names such as %q, and the other such as %q; %s",
			s.Files[host], s.Hostname(host), spelling.Nearest(s.Hostname(host), names), advice)
	}
	return nil
}

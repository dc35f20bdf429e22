package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/weftfabric/weft/fabric/internal/input"
	"github.com/weftfabric/weft/internal/planner/codes"
	"github.com/weftfabric/weft/internal/planner/hostname"
)

// join makes one cluster of the hosts' captures.
func join(captures []*capture) (*Cluster, error) {
	c := &Cluster{}
	byID := map[uint64]int{}
	var fileOf []string // by chip
	var problems []error
	first := make([]int, len(captures))
	for h, name := range hostNames(captures) {
		host := captures[h]
		first[h] = len(c.Chips)
		clashed := false
		for _, chip := range host.chips {
			chip.Host = name
			if host.anonymous { // made-up ids repeat from host to host
				chip.UniqueID += uint64(h)
			}
			if other, taken := byID[chip.UniqueID]; taken && !clashed {
				clashed = true
				problems = append(problems, fmt.Errorf("%s: chip %d has unique id %d, as does chip %d of %s; are these two captures of one machine?",
					host.file, chip.ID, chip.UniqueID, c.Chips[other].ID, fileOf[other]))
			}
			byID[chip.UniqueID] = len(c.Chips)
			c.Chips, fileOf = append(c.Chips, chip), append(fileOf, host.file)
		}
		for _, link := range host.local {
			c.Links = append(c.Links, Link{link.A.shifted(first[h]), link.B.shifted(first[h])})
		}
		c.Warnings = append(c.Warnings, host.warnings...)
	}
	if len(problems) == 0 {
		problems = c.joinRemoteLinks(captures, first, byID)
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	return c, nil
}

func (p Port) shifted(by int) Port { return Port{p.Chip + by, p.Channel} }

// joinRemoteLinks adds the links that both of their hosts list.
func (c *Cluster) joinRemoteLinks(captures []*capture, first []int, byID map[uint64]int) (problems []error) {
	claimed := map[Link]bool{}
	for h, host := range captures {
		for _, link := range host.remote {
			if far, loaded := byID[link.farID]; loaded {
				claimed[Link{link.near.shifted(first[h]), Port{far, link.farChannel}}] = true
			}
		}
	}
	for h, host := range captures {
		wrong := input.Problems{File: host.file}
		for _, link := range host.remote {
			farChip, loaded := byID[link.farID]
			loose := LooseLink{c.Chips[first[h]+link.near.Chip].UniqueID, link.farID, link.near.Channel, link.farChannel}
			if !loaded { // normal for a part of a larger system
				c.Loose = append(c.Loose, loose)
				continue
			}
			near, far := link.near.shifted(first[h]), Port{farChip, link.farChannel}
			from, to := c.Chips[near.Chip], c.Chips[far.Chip]
			switch {
			case from.Host == to.Host:
				wrong.Addf(link.line, "a remote link joins chips %d and %d, which are both on this host", from.ID, to.ID)
			case !claimed[Link{far, near}]:
				c.Loose = append(c.Loose, loose)
				c.Warnings = append(c.Warnings, Warning{codes.OneSidedLink, host.file, link.line, fmt.Sprintf(
					"chip %d channel %d lists a link to %s chip %d channel %d, which that host does not list; it counts as down",
					from.ID, near.Channel, hostname.Of(to.Host), to.ID, far.Channel)})
			case near.Chip < far.Chip:
				c.Links = append(c.Links, Link{near, far})
			}
		}
		if err := wrong.Err(); err != nil {
			problems = append(problems, err)
		}
	}
	return problems
}

// fileStem returns a file's name without its extension.
func fileStem(path string) string {
	base := filepath.Base(path)
	return cmp.Or(strings.TrimSuffix(base, filepath.Ext(base)), base)
}

// hostNames names hosts after their files, and numbers those whose names collide.
func hostNames(captures []*capture) []string {
	names := make([]string, len(captures))
	uses := map[string]int{}
	for h, host := range captures {
		names[h] = fileStem(host.file)
		uses[names[h]]++
	}
	for h, name := range names {
		if uses[name] > 1 {
			for uses[name] > 0 {
				name = fmt.Sprintf("%s_%d", name, h)
			}
			names[h], uses[name] = name, 1
		}
	}
	return names
}

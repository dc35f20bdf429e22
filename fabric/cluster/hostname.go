package cluster

import (
	"cmp"
	"regexp"
	"strings"
)

var rankSuffix = regexp.MustCompile(`(^|_)rank_[0-9]+$`)

// Hostname returns the name of the machine behind a [Chip.Host]. A capture holds none, but
// Tenstorrent's are named SET_cluster_desc_HOSTNAME, perhaps followed by _rank_N.
// Any other name is returned whole, since users often name a capture after its host.
func Hostname(host string) string {
	_, rest, _ := strings.Cut(host, "_cluster_desc_")
	if name := rankSuffix.ReplaceAllString(rest, ""); name != "" {
		return name
	}
	return host
}

// Hostname is the function [Hostname], unless c.Hostnames has a name for the host.
func (c *Cluster) Hostname(host string) string { return cmp.Or(c.Hostnames[host], Hostname(host)) }

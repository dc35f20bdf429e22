package plan

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/internal/planner/hostname"
)

var validHostname = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,252}$`)

// CheckHostname refuses a name that a rankfile cannot hold, since that format has no quotes.
func CheckHostname(name string) error {
	if address, err := netip.ParseAddr(name); validHostname.MatchString(name) || err == nil && address.Zone() == "" {
		return nil
	}
	return fmt.Errorf("%q is not a host name, which has only letters, digits, '.', '-' and '_', and starts with neither '.' nor '-'", name)
}

// NameHost applies one --hostname CAPTURE=NAME.
func NameHost(c *cluster.Cluster, text string) error {
	at := strings.LastIndexByte(text, '=')
	if at < 0 {
		return errors.New("write CAPTURE=NAME")
	}
	capture, name := text[:at], text[at+1:]
	if err := CheckHostname(name); err != nil {
		return err
	}
	host, err := findCapture(c, capture)
	if err != nil {
		return err
	}
	if other, named := c.Hostnames[host]; named && other != name {
		return fmt.Errorf("that capture is already named %s", other)
	}
	if c.Hostnames == nil {
		c.Hostnames = map[string]string{}
	}
	c.Hostnames[host] = name
	return nil
}

// findCapture takes a capture's path or file name, or else a host as --exclude does.
func findCapture(c *cluster.Cluster, capture string) (string, error) {
	if given, err := os.Stat(capture); err == nil {
		for host, file := range c.Files {
			if info, err := os.Stat(file); err == nil && os.SameFile(given, info) && c.Sources[host] == cluster.Captured {
				return host, nil
			}
		}
	}
	if ext := filepath.Ext(capture); strings.EqualFold(ext, ".yaml") || strings.EqualFold(ext, ".yml") {
		capture = strings.TrimSuffix(capture, ext)
	}
	// Names from other --hostname flags do not count, so that their order does not matter.
	return hostname.Find(capture, c.Hosts(), hostname.Of)
}

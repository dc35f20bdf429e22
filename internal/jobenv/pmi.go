package jobenv

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"
)

// oneNode matches a process mapping whose blocks, each (first node, nodes, ranks on each), are all of node 0.
var oneNode = regexp.MustCompile(`^\(vector(,\(0,1,\d+\))+\)$`)

// checkProcessMapping asks Hydra where the ranks are, since with -pmi-port it only sets how many are on this host.
// It does not register as a rank: that is left to an MPI library in the same process.
func checkProcessMapping(ctx context.Context, server string) error {
	mapping, err := processMapping(ctx, server)
	switch {
	case err != nil:
		return fmt.Errorf("asking the launcher at PMI_PORT=%s for the job's hosts: %w", server, err)
	case !oneNode.MatchString(mapping):
		return spansHosts("PMI_process_mapping=" + mapping)
	}
	return nil
}

func processMapping(ctx context.Context, server string) (string, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", server)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	lines := bufio.NewScanner(conn)
	// In PMI-1, a request and its answer are each a line of key=value words.
	ask := func(request, key string) (string, error) {
		if _, err := fmt.Fprintln(conn, request); err != nil {
			return "", err
		}
		if !lines.Scan() {
			return "", cmp.Or(ctx.Err(), lines.Err(), io.ErrUnexpectedEOF)
		}
		for word := range strings.FieldsSeq(lines.Text()) {
			if value, found := strings.CutPrefix(word, key+"="); found {
				return value, nil
			}
		}
		return "", fmt.Errorf("the answer %q has no %s", lines.Text(), key)
	}
	name, err := ask("cmd=get_my_kvsname", "kvsname")
	if err != nil {
		return "", err
	}
	return ask("cmd=get kvsname="+name+" key=PMI_process_mapping", "value")
}

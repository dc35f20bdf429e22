package baseline

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/weftfabric/weft/internal/calls"
)

const (
	ncclTests = "nccl-tests"
	nccomTest = "nccom-test"
	osu       = "OSU's benchmarks"
	weftBench = "weft bench"
)

// preamble is what the lines above a table say of its run.
type preamble struct {
	tool, call, dtype, workload string
	ranks, groups               int
	used                        bool // a table has followed, so the next line of this kind starts another run
}

var osuTitle = regexp.MustCompile(`(?m)^# OSU \S+ (?P<call>.*?)(?: Personalized Exchange)?(?: Latency)? Test`)

// statements are the lines that describe a run: the tools' own, and their command lines where a log echoes them.
var statements = []struct {
	tool    string
	pattern *regexp.Regexp
}{
	{ncclTests, regexp.MustCompile(`^# Collective test starting: (?P<call>\S+)`)},
	{ncclTests, regexp.MustCompile(`^# nThreads?:? `)},
	{ncclTests, regexp.MustCompile(`^#\s+(?:Rank|Device)\s+(?P<rank>\d+) (?:Group\s+(?P<group>\d+))?`)},
	{ncclTests, regexp.MustCompile(`(?:^|[\s/])(?P<call>[a-z_]+_perf) +-`)},
	{nccomTest, regexp.MustCompile(`nccom-test (?:.* )?(?:-r|--nworkers)[ =](?P<ranks>\d+)`)},
	{nccomTest, regexp.MustCompile(`nccom-test (?:.* )?(?P<call>all[rg]|all_reduce|all_gather|redsct|reduce_scatter|alltoallv?|sendrecv|permute)(?:[ "]|$)`)},
	{osu, osuTitle},
	{osu, regexp.MustCompile(`(?:mpirun|mpiexec|srun) (?:.*? )??(?:-np?|--ntasks)[ =](?P<ranks>\d+) .*osu_`)},
	{weftBench, regexp.MustCompile(`^# .*, \d+ CPUs, kernel \S+; weft `)},
	{weftBench, regexp.MustCompile(`^# ranks: (?P<ranks>\d+), as `)},
	{weftBench, regexp.MustCompile(`^# workload: (?P<workload>step|call),`)},
}

// hear reports whether the line is a statement.
func (p *preamble) hear(line string) (heard bool) {
	// OSU's benchmarks print a table for each type under one title.
	if dtype, ok := strings.CutPrefix(line, "# Datatype: MPI_"); ok {
		p.dtype = strings.TrimSuffix(dtype, ".")
		return true
	}
	for _, s := range statements {
		m := s.pattern.FindStringSubmatch(line)
		if m == nil {
			continue
		}
		if p.used {
			*p = preamble{}
		}
		p.tool, heard = s.tool, true
		for i, name := range s.pattern.SubexpNames() {
			n, _ := strconv.ParseInt(m[i], 10, 30)
			switch name {
			case "call":
				p.call = m[i]
			case "workload":
				p.workload = m[i]
			case "ranks":
				p.ranks = int(n)
			case "rank":
				p.ranks = max(p.ranks, int(n)+1)
			case "group":
				p.groups = max(p.groups, int(n)+1)
			}
		}
	}
	return heard
}

// describe returns what all of the run's rows share, and whether a sweep can time it.
func (p *preamble) describe(b *Timings) (c Case, known bool) {
	c.Ranks = p.ranks / max(p.groups, 1)
	if p.tool != "" {
		c.Workload = cmp.Or(p.workload, "call")
	}
	switch call := calls.Find(p.call); {
	case call != nil:
		c.Call, c.PerRank = call.Name, p.tool == osu && call.Blockwise() && !call.Reduces
	case p.call == "permute":
		c.Call = calls.SendRecv
		b.note("its permute stands for sendrecv")
	case p.call == "Latency":
		c.Call, c.Ranks = calls.SendRecv, 2
		b.note("its latency is half a round trip, one way at a time; sendrecv moves both ways at once")
	case p.call != "":
		b.note("left out: the table of %.40q, which weft bench does not time", p.call)
		return c, false
	}
	if c.PerRank {
		b.note("its sizes for %s are those of one rank's block, and were multiplied by the ranks", c.Call)
	}
	c, known = c.with(typeName(p.dtype))
	if !known {
		b.note("left out: the table of the type %.40q, which weft bench does not time", p.dtype)
	}
	return c, known
}

var cTypes = map[string]string{"char": "int8", "int": "int32"}

// typeName translates the names of C that MPI and the first nccl-tests use.
func typeName(name string) string { return cmp.Or(cTypes[strings.ToLower(name)], name) }

// Package baseline holds timings from elsewhere to set beside a sweep's: published ones, a spreadsheet's, or an earlier sweep's.
package baseline

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weftfabric/weft/bench"
	"github.com/weftfabric/weft/internal/calls"
	"github.com/weftfabric/weft/internal/names"
)

// Timings are a baseline's figures, with their provenance.
type Timings struct {
	Name string `json:"name"`
	// Source says who measured what. It goes wherever the figures do.
	Source string `json:"source"`
	// Notes say how the figures were read, and how they differ from a sweep's.
	Notes   []string `json:"notes,omitempty"`
	Figures []Figure `json:"-"`

	// alsoType is a type that the figures are known to hold for as well.
	alsoType string
}

// Figure is one timing.
type Figure struct {
	Case
	TimeNs float64
}

// Case is what was timed. But for Size, a field that is not known is zero, and matches anything.
type Case struct {
	Call, Type, Op, Workload string
	Ranks                    int
	Size                     int64
}

const maxFile = 64 << 20

// Load returns the published timings named trn3, or reads a table or a saved report.
// decimal is a table's decimal mark, '.' or ',', or 0 to infer it.
func Load(name string, decimal byte) (*Timings, error) {
	if strings.EqualFold(name, "trn3") {
		return trn3(), nil
	}
	f, err := os.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("--against takes trn3 or a file: %w", err)
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFile+1))
	if err != nil {
		return nil, err
	}
	b := &Timings{Name: strings.ToValidUTF8(filepath.Base(name), "?")}
	if err := b.parse(data, decimal); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return b, nil
}

func (b *Timings) parse(data []byte, decimal byte) error {
	switch {
	case len(data) > maxFile:
		return fmt.Errorf("larger than the limit of %s", names.FormatBytes(maxFile))
	case bytes.HasPrefix(data, []byte("PK\x03\x04")), bytes.HasPrefix(data, []byte("\xD0\xCF\x11\xE0")):
		return errors.New("this is a workbook: save the sheet as CSV")
	}
	text, err := decodeText(data)
	switch trimmed := strings.TrimSpace(text); {
	case err != nil:
	case trimmed == "":
		err = errors.New("the file is empty")
	case trimmed[0] == '{':
		err = b.parseReport(text)
	default:
		err = b.parseTable(text, decimal)
	}
	if err != nil {
		return err
	}
	if len(b.Figures) == 0 {
		return errors.New(strings.Join(append([]string{"no timings found"}, b.Notes...), "; "))
	}
	b.mergeRepeats()
	return nil
}

func (b *Timings) note(format string, args ...any) {
	const most = 12
	if text := fmt.Sprintf(format, args...); len(b.Notes) < most && !slices.Contains(b.Notes, text) {
		b.Notes = append(b.Notes, text)
	} else if len(b.Notes) == most {
		b.Notes = append(b.Notes, "and more")
	}
}

// mergeRepeats replaces several runs of one case by their median.
func (b *Timings) mergeRepeats() {
	runs := map[Case][]float64{}
	var merged []Figure
	for _, f := range b.Figures {
		runs[f.Case] = append(runs[f.Case], f.TimeNs)
		if len(runs[f.Case]) == 1 {
			merged = append(merged, f)
		}
	}
	if len(merged) < len(b.Figures) {
		b.note("where rows repeat a case, their median is shown: %d timings make %d figures", len(b.Figures), len(merged))
	}
	for i := range merged {
		times := runs[merged[i].Case]
		slices.Sort(times)
		merged[i].TimeNs = (times[(len(times)-1)/2] + times[len(times)/2]) / 2
	}
	b.Figures = merged
}

// sameWork groups the calls that, between two ranks, compute the same thing in the same way.
var sameWork = map[string]string{
	calls.TileFused: calls.Fused, calls.AllReduce: calls.Fused,
	calls.TileUnfused: calls.Unfused, calls.TileSendRecv: calls.SendRecv,
}

// Match returns the figure to set beside a result: of the same call if there is one, else of one that does the same work.
func (b *Timings) Match(result bench.Result) (best Figure, ok bool) {
	agree := func(theirs, ours string) bool { return theirs == "" || ours == "" || theirs == ours }
	bestScore := -1
	for _, f := range b.Figures {
		sameType := agree(f.Type, result.Type) || result.Type == b.alsoType
		if f.Size != result.Size || !sameType || !agree(f.Op, result.Op) || f.Ranks != 0 && f.Ranks != result.Ranks {
			continue
		}
		score := 0
		switch {
		case f.Call == result.Call:
			score = 2
		case f.Call == "":
		case result.Ranks != 2 || cmp.Or(sameWork[f.Call], f.Call) != cmp.Or(sameWork[result.Call], result.Call):
			continue
		}
		if f.Workload == result.Workload {
			score++
		}
		if score > bestScore {
			best, bestScore = f, score
		}
	}
	return best, bestScore >= 0
}

// Sweep returns the sweep that repeats the figures, as far as they say what they are.
func (b *Timings) Sweep() bench.Config {
	var cfg bench.Config
	add := func(list *[]string, name string) {
		if name != "" && !slices.Contains(*list, name) {
			*list = append(*list, name)
		}
	}
	var workloads []string
	for _, f := range b.Figures {
		add(&cfg.Calls, f.Call)
		add(&cfg.Ops, f.Op)
		add(&cfg.Types, f.Type)
		if f.Call != calls.Kernel {
			cfg.Ranks = cmp.Or(cfg.Ranks, f.Ranks)
		}
		if f.Call != calls.Barrier {
			cfg.Sizes = append(cfg.Sizes, f.Size)
			add(&workloads, f.Workload)
		}
	}
	cfg.BareCall = slices.Equal(workloads, []string{"call"})
	slices.Sort(cfg.Sizes)
	cfg.Sizes = slices.Compact(cfg.Sizes)
	return cfg
}

// Package baseline holds timings from elsewhere to set beside a sweep's: published ones, another tool's, a spreadsheet's, or an earlier sweep's.
package baseline

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"strings"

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
	// likelyCall is the call to time beside figures that name none.
	likelyCall string
	// rounds are the single measurements behind a figure, where the file has several.
	rounds map[Case][]float64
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
	// PerRank is set if Size is that of one block, in a buffer that has a block for each rank.
	PerRank bool
}

// sizeOn returns the bytes in a rank's longer buffer.
func (c Case) sizeOn(ranks int) int64 {
	if !c.PerRank {
		return c.Size
	}
	blocks := int64(max(1, cmp.Or(c.Ranks, ranks)))
	return min(c.Size, math.MaxInt64/blocks) * blocks
}

const maxFile = 64 << 20

// Load returns the published timings named trn3, or reads a table or a saved report.
// decimal is a table's decimal mark, '.' or ',', or 0 to infer it.
func Load(name string, decimal byte) (*Timings, error) {
	if strings.EqualFold(name, "trn3") {
		return trn3(), nil
	}
	f, err := open(name, writerWait)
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
		err = b.parseJSON(text)
	default:
		err = b.parseText(text, decimal)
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

func (b *Timings) parseJSON(text string) error {
	if t := b.toolJSON(text); t != nil {
		return b.readToolTables([]*toolTable{t}, '.')
	}
	return b.parseReport(text)
}

// parseText reads a spreadsheet, or else a log. The old versions of OSU's benchmarks print tabs, and so pass for either.
func (b *Timings) parseText(text string, decimal byte) error {
	log := *b
	err := b.parseTable(text, decimal)
	sheet := err == nil && len(b.Figures) > 0
	if sheet && !osuTitle.MatchString(text) {
		return nil
	}
	byTool, logErr := log.parsePrinted(text, decimal)
	if logErr == nil && len(log.Figures) > 0 || !sheet && byTool {
		*b, err = log, logErr
	}
	return err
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
		if len(b.rounds[merged[i].Case]) == 0 {
			b.addRounds(merged[i].Case, times)
		}
		slices.Sort(times)
		merged[i].TimeNs = (times[(len(times)-1)/2] + times[len(times)/2]) / 2
	}
	b.Figures = merged
}

func (b *Timings) addRounds(c Case, ns []float64) {
	if b.rounds == nil {
		b.rounds = map[Case][]float64{}
	}
	b.rounds[c] = append(b.rounds[c], ns...)
}

// Package compare checks a device's result against Weft's for the same inputs, or against an expected file.
package compare

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/weftfabric/weft/cmd/weft/internal/atomicfile"
	"github.com/weftfabric/weft/cmd/weft/internal/fold"
	"github.com/weftfabric/weft/cmd/weft/internal/npy"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/names"
)

// Job is one comparison.
type Job struct {
	Inputs   []string // in rank order
	Expected string   // in place of Inputs
	Got      string   // the device's result, if anything is to be compared
	Out      string   // where to write the expected tile, if anywhere

	Op            string
	Type, OutType string    // empty for what the files state, and for the inputs' type
	Shape         npy.Shape // of the result, or nil for the files'
	RankAxis      *int      // if the inputs hold ranks along an axis
	FTZ           bool

	Tolerance
	Show int // how many differences to list

	Log io.Writer // for what cannot wait for the report, or has none to go in
}

// comparison is a Job with its files open.
type comparison struct {
	job   Job
	rule  fold.Rule
	shape npy.Shape
	ranks []rankOf // an expected file is the only rank
	got   *tile    // may be nil
	form  npy.DType
	notes []string
}

type rankOf struct {
	*stack
	rank int
}

func (c *comparison) note(format string, args ...any) {
	c.notes = append(c.notes, fmt.Sprintf(format, args...))
}

// Run computes the expected tile and compares the device's with it. Without that the report is nil.
func (job Job) Run() (*Report, error) {
	op, err := names.Op(job.Op)
	if err != nil {
		return nil, err
	}
	files := slices.DeleteFunc(append(slices.Clone(job.Inputs), job.Expected, job.Got), func(name string) bool { return name == "" })
	if err := job.checkOut(files); err != nil {
		return nil, err
	}
	arrays := make([]*npy.Array, len(files))
	for i, name := range files {
		stop := job.watch(name, "write")
		arrays[i], err = npy.Open(name)
		stop()
		if err != nil {
			return nil, err
		}
		defer arrays[i].Close()
	}
	c := &comparison{job: job, rule: fold.Rule{Op: op, FTZ: job.FTZ}}
	if err := c.settle(arrays); err != nil {
		return nil, err
	}
	folder, err := fold.New(c.rule, c.pieceLen())
	if err != nil {
		return nil, err
	}
	if err := npy.Prepare(arrays); err != nil {
		return nil, err
	}
	tally := c.newTally()
	if err := c.scanAndWrite(folder, tally); err != nil {
		return nil, err
	}
	if c.got != nil {
		return c.report(tally)
	}
	for _, note := range c.notes {
		_, _ = fmt.Fprintln(job.Log, "note:", note)
	}
	return nil, nil
}

func (job Job) checkOut(files []string) error {
	if job.Out == "" {
		return nil
	}
	paths := make([]string, len(files))
	for i, name := range files {
		paths[i], _ = npy.Split(name)
	}
	return atomicfile.Check(job.Out, paths...)
}

// patience is how long a pipe may keep the command waiting before it says so. It does not give up: the other end may be a long job.
const patience = time.Second

// watch says what the command is waiting for, if name is a pipe or a terminal and stop is not called soon.
func (job Job) watch(name, verb string) (stop func()) {
	path, _ := npy.Split(name)
	if info, err := os.Stat(path); err != nil || info.Mode().IsRegular() {
		return func() {}
	}
	said := make(chan struct{})
	timer := time.AfterFunc(patience, func() {
		_, _ = fmt.Fprintf(job.Log, "weft: %s is a pipe or a device: waiting for another program to %s it\n", path, verb)
		close(said)
	})
	return sync.OnceFunc(func() {
		if !timer.Stop() {
			<-said
		}
	})
}

// settle decides what the files stand for, from their headers alone.
func (c *comparison) settle(arrays []*npy.Array) error {
	var got *npy.Array
	if c.job.Got != "" {
		got, arrays = arrays[len(arrays)-1], arrays[:len(arrays)-1]
	}
	in, out, err := c.job.types(arrays, got)
	if err != nil {
		return err
	}
	c.rule.In, c.rule.Out = in, out
	inputs := make([]*tile, len(arrays))
	for i, a := range arrays {
		if inputs[i], err = newTile(a, in, ""); err != nil {
			return err
		}
	}
	if got != nil {
		if c.got, err = newTile(got, out, outAdvice(got)); err != nil {
			return err
		}
	}
	// The expected tile is written in the form of a file that it stands beside, so that one script loads both.
	c.form = npy.Of(out)
	if beside := cmp.Or(c.got, inputs[len(inputs)-1]); beside.elements == out && !beside.Headerless {
		c.form = beside.DType
	}
	if c.job.Expected != "" && in != out {
		c.note("%s: distances in ULPs are from its nearest %v values", describe(arrays[0]), out)
	}
	c.noteOrder()
	return c.arrange(inputs)
}

// pieceLen keeps a piece of every rank within a few megabytes.
func (c *comparison) pieceLen() int { return max(1, min(1<<15, 1<<22/len(c.ranks))) }

func (c *comparison) scanAndWrite(folder *fold.Folder, tally *tally) error {
	if c.job.Out == "" {
		return c.scan(folder, tally, func(fold.Piece) error { return nil })
	}
	var scanErr, writeErr error
	wide := fold.NewPiece(kernel.Float32, c.pieceLen())
	stop := c.job.watch(c.job.Out, "read")
	defer stop()
	err := atomicfile.Write(c.job.Out, func(w io.Writer) error {
		stop()
		if err := npy.WriteHeader(w, c.form.Loadable(), c.shape); err != nil {
			return err
		}
		scanErr = c.scan(folder, tally, func(p fold.Piece) error {
			if c.form.Size != p.Type.Size() {
				fold.Convert(wide, p)
				p = wide.First(p.Len())
			}
			writeErr = npy.WriteData(w, p.Data, c.form.Size)
			return writeErr
		})
		return scanErr
	})
	if scanErr != nil && writeErr == nil {
		return scanErr // bad input, which is no failure to write
	}
	return err
}

// scan goes through the files a piece at a time, and passes on each piece of the expected tile.
func (c *comparison) scan(folder *fold.Folder, tally *tally, emit func(fold.Piece) error) error {
	n := c.pieceLen()
	expected, got, stated := fold.NewPiece(c.rule.Out, n), fold.NewPiece(c.rule.Out, n), fold.NewPiece(c.rule.In, n)
	for start, total := 0, c.shape.Len(); start < total; start += n {
		n = min(n, total-start)
		expected, got, stated = expected.First(n), got.First(n), stated.First(n)
		err := folder.Fold(expected, len(c.ranks), func(rank int, p fold.Piece) error {
			return c.ranks[rank].readRank(c.ranks[rank].rank, p, start)
		})
		if err != nil {
			return err
		}
		if err := emit(expected); err != nil {
			return err
		}
		if c.got == nil {
			continue
		}
		if err := c.got.read(got, start); err != nil {
			return err
		}
		reference := expected
		if c.job.Expected != "" && c.rule.In != c.rule.Out {
			reference = stated
			if err := c.ranks[0].read(stated, start); err != nil {
				return err
			}
		}
		tally.add(start, expected, got, reference)
	}
	return nil
}

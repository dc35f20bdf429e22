package launch

import (
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// drainWithin bounds the wait for output from a process that has left its rank's group.
const drainWithin = time.Second

// streams is the files that ranks inherit. Those of the Job are passed on as they are, where they can be.
type streams struct {
	in       *os.File
	out, err io.Writer // files, or nil

	terminal, typed *os.File // what is typed at the terminal goes to rank 0 through a pipe
	childEnds       []*os.File
	outputs         []*os.File
	copying         sync.WaitGroup
	writing         sync.Mutex // Stdout and Stderr may be one writer
}

func openStreams(job *Job) (*streams, error) {
	s := &streams{in: job.Stdin}
	var err error
	if isTerminal(job.Stdin) {
		// Only the foreground process group may read a terminal.
		s.terminal = job.Stdin
		s.in, s.typed, err = os.Pipe()
		s.childEnds = append(s.childEnds, s.in)
	}
	if err == nil {
		s.out, err = s.fileFor(job.Stdout)
	}
	if err == nil {
		s.err, err = s.fileFor(job.Stderr)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func isTerminal(f *os.File) bool {
	if f == nil {
		return false
	}
	_, err := unix.IoctlGetTermios(int(f.Fd()), unix.TCGETS)
	return err == nil
}

func (s *streams) fileFor(w io.Writer) (io.Writer, error) {
	if _, isFile := w.(*os.File); isFile || w == nil {
		return w, nil
	}
	output, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.outputs, s.childEnds = append(s.outputs, output), append(s.childEnds, input)
	s.copying.Go(func() {
		defer output.Close() // if w fails, the ranks' writes do
		_, _ = io.Copy(lockedWriter{&s.writing, w}, output)
	})
	return input, nil
}

type lockedWriter struct {
	mu *sync.Mutex
	w  io.Writer
}

func (l lockedWriter) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.w.Write(p)
}

func (s *streams) ranksStarted() {
	if s.terminal == nil {
		return
	}
	// A launcher in the background then gets an error from the terminal, instead of being stopped.
	signal.Ignore(syscall.SIGTTIN)
	go func() {
		defer s.typed.Close()
		_, _ = io.Copy(s.typed, s.terminal)
	}()
}

func (s *streams) close() {
	for _, f := range append(s.childEnds, s.typed) {
		_ = f.Close() // nil is harmless
	}
	for _, f := range s.outputs {
		_ = f.SetReadDeadline(time.Now().Add(drainWithin))
	}
	s.copying.Wait()
}

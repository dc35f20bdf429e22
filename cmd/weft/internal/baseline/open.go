package baseline

import (
	"fmt"
	"io/fs"
	"os"
	"time"
)

// writerWait is how long a named pipe may have no writer. One that has a writer is read for as long as that takes.
const writerWait = 10 * time.Second

// open is os.Open, which on a named pipe waits for a writer, with a limit to that wait.
func open(name string, wait time.Duration) (*os.File, error) {
	if info, err := os.Stat(name); err != nil || info.Mode()&fs.ModeNamedPipe == 0 {
		return os.Open(name)
	}
	var f *os.File
	opened := make(chan error, 1)
	go func() {
		var err error
		f, err = os.Open(name)
		opened <- err
	}()
	select {
	case err := <-opened:
		return f, err
	case <-time.After(wait):
		return nil, fmt.Errorf("%s is a named pipe that nothing opened for writing within %v", name, wait)
	}
}

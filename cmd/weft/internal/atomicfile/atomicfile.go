// Package atomicfile writes an output file whole or not at all, and never over an input.
package atomicfile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// ErrCannotWrite is matched by every error here but those of a wrong path: an input, a folder, or a file in no folder.
var ErrCannotWrite = errors.New("cannot write")

// Check reports, before any long work, why path is no place for an output: it is one of the inputs
// under any name, it is a folder, or its folder does not exist.
func Check(path string, inputs ...string) error {
	target, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		_, err := os.Stat(filepath.Dir(path))
		return failure(path, err)
	case err != nil:
		return failure(path, err)
	case target.IsDir():
		return fmt.Errorf("cannot write %s: it is a folder", path)
	}
	for _, input := range inputs {
		if info, err := os.Stat(input); err == nil && os.SameFile(info, target) {
			return fmt.Errorf("cannot write %s: that would overwrite the input %s", path, input)
		}
	}
	return nil
}

// Write replaces path with what write produces. After an error the old file, if any, is intact.
// A symbolic link is followed, and a device or a pipe is written to directly.
func Write(path string, write func(io.Writer) error) error {
	old, err := os.Stat(path)
	if err != nil {
		return failure(path, replace(path, nil, write))
	}
	// Opening the old file also respects its being read-only, which a rename would not.
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return failure(path, err)
	}
	if !old.Mode().IsRegular() {
		return failure(path, errors.Join(fill(f, write), f.Close()))
	}
	_ = f.Close()
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return failure(path, err)
	}
	return failure(path, replace(target, old, write))
}

func replace(path string, old fs.FileInfo, write func(io.Writer) error) error {
	// Unlike os.CreateTemp, this leaves a new file's mode to the umask.
	temporary := filepath.Join(filepath.Dir(path), ".weft-"+rand.Text())
	f, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(temporary)
	if old != nil {
		_ = f.Chmod(old.Mode().Perm()) // Some file systems have no modes.
	}
	err = fill(f, write)
	if err == nil {
		err = f.Sync()
	}
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	return os.Rename(temporary, path)
}

func fill(f *os.File, write func(io.Writer) error) error {
	w := bufio.NewWriter(f)
	if err := write(w); err != nil {
		return err
	}
	return w.Flush()
}

// failure names the user's path, not the temporary file's.
func failure(path string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.EISDIR) || errors.Is(err, syscall.ENOTDIR) {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return fmt.Errorf("%w %s: %w", ErrCannotWrite, path, err)
}

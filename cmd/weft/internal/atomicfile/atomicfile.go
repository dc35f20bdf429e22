// Package atomicfile writes an output file whole or not at all, and never over an input.
package atomicfile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// ErrCannotWrite is matched by every error here but those of bad usage: an output that is an input, or a file given to [WriteFolder].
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
		return fmt.Errorf("%w %s: it is a folder", ErrCannotWrite, path)
	}
	if input := sameAsOne(target, inputs); input != "" {
		return fmt.Errorf("cannot write %s: that would overwrite the input %s", path, input)
	}
	return nil
}

// sameAsOne returns the path that leads to target, or "" if none does.
func sameAsOne(target fs.FileInfo, paths []string) string {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, target) {
			return path
		}
	}
	return ""
}

// Write replaces path with what write produces. After an error the old file, if any, is intact.
// A symbolic link is followed, and a device or a pipe is written to directly.
func Write(path string, write func(io.Writer) error) error {
	d, err := prepare(path, write)
	defer d.discard()
	if err == nil {
		err = d.commit()
	}
	return failure(path, err)
}

// WriteFolder writes texts, by file name, into a folder that it makes if need be. None replaces an old file
// until all are written and the stale files are removed. Neither the folder nor any of those may be one of the inputs.
func WriteFolder(dir string, files map[string]string, stale []string, inputs ...string) error {
	if info, err := os.Stat(dir); err == nil && sameAsOne(info, inputs) != "" {
		return fmt.Errorf("cannot write in %s: it is an input", dir)
	} else if err == nil && !info.IsDir() {
		return fmt.Errorf("cannot write in %s: it is not a folder", dir)
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return failure(dir, err)
	}
	names := slices.Sorted(maps.Keys(files))
	drafts := make([]draft, len(names))
	for i, name := range names {
		path := filepath.Join(dir, name)
		if err := Check(path, inputs...); err != nil {
			return err
		}
		var err error
		drafts[i], err = prepare(path, func(w io.Writer) error {
			_, err := io.WriteString(w, files[name])
			return err
		})
		defer drafts[i].discard()
		if err != nil {
			return failure(path, err)
		}
	}
	if err := removeAll(dir, stale, inputs); err != nil {
		return err
	}
	for i, d := range drafts {
		if err := d.commit(); err != nil {
			return failure(filepath.Join(dir, names[i]), err)
		}
	}
	return nil
}

// removeAll removes those of some files that exist, unless one is an input or a folder.
func removeAll(dir string, names, inputs []string) error {
	for _, name := range names {
		if err := Check(filepath.Join(dir, name), inputs...); err != nil {
			return err
		}
	}
	for _, name := range names {
		path := filepath.Join(dir, name)
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) && err != nil {
			return failure(path, err)
		}
	}
	return nil
}

// draft is a file that waits to replace its target. It is zero where the target was written to directly.
type draft struct{ temporary, target string }

func (d draft) commit() error {
	if d.temporary == "" {
		return nil
	}
	return os.Rename(d.temporary, d.target)
}

func (d draft) discard() {
	if d.temporary != "" {
		_ = os.Remove(d.temporary)
	}
}

// prepare returns a draft to discard, even with an error.
func prepare(path string, write func(io.Writer) error) (draft, error) {
	old, err := os.Stat(path)
	if err != nil {
		return newDraft(path, nil, write)
	}
	// Opening the old file also respects its being read-only, which a rename would not.
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return draft{}, err
	}
	if !old.Mode().IsRegular() {
		return draft{}, errors.Join(fill(f, write), f.Close())
	}
	_ = f.Close()
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return draft{}, err
	}
	return newDraft(target, old, write)
}

func newDraft(path string, old fs.FileInfo, write func(io.Writer) error) (draft, error) {
	// Unlike os.CreateTemp, this leaves a new file's mode to the umask.
	temporary := filepath.Join(filepath.Dir(path), ".weft-"+rand.Text())
	f, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return draft{}, err
	}
	if old != nil {
		_ = f.Chmod(old.Mode().Perm()) // Some file systems have no modes.
	}
	err = fill(f, write)
	if err == nil {
		err = f.Sync()
	}
	return draft{temporary, path}, errors.Join(err, f.Close())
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
	return fmt.Errorf("%w %s: %w", ErrCannotWrite, path, err)
}

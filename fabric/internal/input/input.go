// Package input holds what the readers of users' files share: bounded reading,
// text encodings, kinds of file and error lists.
package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadFile reads a file or pipe of at most limit bytes. Its errors start with the path.
func ReadFile(path string, limit int) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, PathError(path, err)
	}
	defer f.Close()
	var data bytes.Buffer
	if info, err := f.Stat(); err == nil {
		if info.IsDir() {
			return nil, fmt.Errorf("%s: is a folder, not a file", path)
		}
		if info.Size() > int64(limit) {
			return nil, tooLarge(path, limit)
		}
		data.Grow(int(info.Size()) + bytes.MinRead)
	}
	if _, err := data.ReadFrom(io.LimitReader(f, int64(limit)+1)); err != nil {
		return nil, PathError(path, err)
	}
	if data.Len() > limit {
		return nil, tooLarge(path, limit)
	}
	return data.Bytes(), nil
}

// PathError words a failure of the file system as "path: cause".
func PathError(path string, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}

func tooLarge(name string, limit int) error {
	return fmt.Errorf("%s: the file is larger than the limit of %d MiB", name, limit>>20)
}

// Text returns data as UTF-8 with no byte order mark and "\n" line ends. It does not change data.
func Text(name string, data []byte, limit int) ([]byte, error) {
	if len(data) > limit {
		return nil, tooLarge(name, limit)
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return nil, fmt.Errorf("%s: not a text file: it holds NUL bytes (save it as UTF-8)", name)
	}
	// Text pasted from a web page brings no-break spaces.
	for _, swap := range [][2]string{{"\r\n", "\n"}, {"\r", "\n"}, {"\u00a0", " "}} {
		if bytes.Contains(data, []byte(swap[0])) {
			data = bytes.ReplaceAll(data, []byte(swap[0]), []byte(swap[1]))
		}
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, fmt.Errorf("%s: the file is empty", name)
	}
	return data, nil
}

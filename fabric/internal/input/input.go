// Package input holds what the readers of users' files share: bounded reading,
// text encodings, error lists and spelling suggestions.
package input

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"unicode/utf16"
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
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}):
		data = fromUTF16(data, binary.LittleEndian)
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}):
		data = fromUTF16(data, binary.BigEndian)
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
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

func fromUTF16(data []byte, order binary.ByteOrder) []byte {
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return []byte(string(utf16.Decode(units)))
}

var (
	descriptorKey = regexp.MustCompile(`(?m)^[ \t]*(mesh_descriptors|switch_descriptors|top_level_instance)\s*:?\s*[{<\[]`)
	clusterKey    = regexp.MustCompile(`(?m)^(ethernet_connections|chips_with_mmio|chip_unique_ids|rank_to_cluster_mock_cluster_desc):`)
)

// IsDescriptor reports whether text looks like a mesh graph descriptor.
func IsDescriptor(text []byte) bool { return descriptorKey.Match(text) }

// IsCluster reports whether text looks like a cluster descriptor or a mapping file.
func IsCluster(text []byte) bool { return clusterKey.Match(text) }

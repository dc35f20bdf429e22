//go:build linux && amd64

package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// trace is the addresses of the instructions that a call ran, in order.
type trace []uintptr

// source is where an instruction came from. If it was inlined, function is the one it was inlined into.
type source struct {
	function, file string
	line           int
}

func sourceOf(pc uintptr) source {
	f := runtime.FuncForPC(pc)
	if f == nil {
		return source{function: "outside Go"}
	}
	file, line := f.FileLine(pc)
	return source{runtime.FuncForPC(f.Entry()).Name(), file, line}
}

var harnessFolder = path.Dir(sourceOf(reflect.ValueOf(invoke).Pointer()).file)

// inHarness goes by the file, so that code of Weft's that is inlined here still counts.
func inHarness(pc uintptr) bool { return path.Dir(sourceOf(pc).file) == harnessFolder }

// list prints the count for each function, and then each instruction.
func (t trace) list(w io.Writer) {
	counts := map[string]int{}
	for _, pc := range t {
		counts[sourceOf(pc).function]++
	}
	fmt.Fprintf(w, "%5d in all\n", len(t))
	for _, name := range slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) }) {
		fmt.Fprintf(w, "%5d %s\n", counts[name], path.Base(name))
	}
	assembly, err := disassemble(slices.Collect(maps.Keys(counts)))
	if err != nil {
		fmt.Fprintf(w, "\nNo assembly: go tool objdump needs symbols, which go build keeps and go run does not (%v).\n", err)
	}
	last := ""
	for i, pc := range t {
		s := sourceOf(pc)
		if s.function != last {
			last = s.function
			fmt.Fprintf(w, "\n%s\n", path.Base(last))
		}
		fmt.Fprintf(w, "%5d  %-24s %#x  %s\n", i+1, fmt.Sprint(path.Base(s.file), ":", s.line), pc, assembly[pc])
	}
}

// disassemble returns the text of the instructions of some functions, by address.
func disassemble(functions []string) (map[uintptr]string, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	for i, name := range functions {
		// The runtime abbreviates the type arguments that a symbol spells out.
		functions[i] = strings.ReplaceAll(regexp.QuoteMeta(name), `\[\.\.\.\]`, `\[.*\]`)
	}
	text, err := exec.Command("go", "tool", "objdump", "-s", "^("+strings.Join(functions, "|")+")", self).Output()
	assembly := map[uintptr]string{}
	for line := range strings.Lines(string(text)) {
		// The fields are file:line, address, machine code and instruction.
		if fields := strings.Fields(line); len(fields) > 3 {
			if pc, err := strconv.ParseUint(fields[1], 0, 64); err == nil {
				assembly[uintptr(pc)] = strings.Join(fields[3:], " ")
			}
		}
	}
	return assembly, err
}

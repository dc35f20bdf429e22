package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"github.com/klauspost/cpuid/v2"
	"github.com/spf13/cobra"

	"github.com/weftfabric/weft/internal/kernel"
)

func newInfoCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "info",
		Short: "Show the CPU and the kernels chosen for it",
		Long: `Show the CPU, the kernel families it can run, and the one in use.

The environment variable WEFT_KERNEL forces a family, here and in any program that uses Weft.`,
		Example: "  weft info\n  WEFT_KERNEL=go weft info --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := kernel.Err(); err != nil {
				return err
			}
			info := gatherInfo()
			return printAs(cmd, asJSON, info, info.writeText)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

type infoReport struct {
	Version     int          `json:"version"`
	Go          string       `json:"go"`
	OS          string       `json:"os"`
	Arch        string       `json:"arch"`
	CPU         string       `json:"cpu"`
	CPUs        int          `json:"cpus"`
	Features    []string     `json:"features"`
	Kernel      string       `json:"kernel"`
	ShortKernel string       `json:"short_kernel"`
	Forced      bool         `json:"forced"`
	Families    []infoFamily `json:"families"`
}

type infoFamily struct {
	Name      string `json:"name"`
	Available bool   `json:"available"`
	Reason    string `json:"reason,omitempty"`
}

func gatherInfo() infoReport {
	report := infoReport{
		Version:     1,
		Go:          runtime.Version(),
		OS:          runtime.GOOS,
		Arch:        runtime.GOARCH,
		CPU:         strings.TrimSpace(cpuid.CPU.BrandName),
		CPUs:        runtime.NumCPU(),
		Features:    kernel.Features(),
		Kernel:      kernel.Name(kernel.Float32, 1<<20),
		ShortKernel: kernel.Name(kernel.Float32, 4),
		Forced:      os.Getenv(kernel.Variable) != "",
	}
	for _, f := range kernel.Families() {
		family := infoFamily{Name: f.Name, Available: f.Unavailable == nil}
		if !family.Available {
			family.Reason = f.Unavailable.Error()
		}
		report.Families = append(report.Families, family)
	}
	return report
}

func (r infoReport) writeText(w io.Writer) error {
	choice := r.Kernel
	if r.Forced {
		choice += ", forced by " + kernel.Variable
	} else if r.ShortKernel != r.Kernel {
		choice += ", and " + r.ShortKernel + " for short slices"
	}
	var text strings.Builder
	fmt.Fprintf(&text, "CPU       %s (%d usable)\n", cmp.Or(r.CPU, "unnamed"), r.CPUs)
	fmt.Fprintf(&text, "Vectors   %s\n", cmp.Or(strings.Join(r.Features, " "), "none that Weft uses"))
	fmt.Fprintf(&text, "Platform  %s/%s, %s\n", r.OS, r.Arch, r.Go)
	fmt.Fprintf(&text, "Kernel    %s\n\nFamilies that %s can name:\n", choice, kernel.Variable)
	for _, f := range r.Families {
		state := "available"
		if !f.Available {
			state = "unavailable: " + f.Reason
		} else if f.Name == r.Kernel || f.Name == r.ShortKernel {
			state = "in use"
		}
		fmt.Fprintf(&text, "  %-11s %s\n", f.Name, state)
	}
	_, err := io.WriteString(w, text.String())
	return err
}

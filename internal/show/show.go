// Package show writes plans and routes for people and for programs: as text, JSON and SVG.
package show

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/weftfabric/weft/fabric"
	"github.com/weftfabric/weft/internal/plan"
)

// JSON writes a report, or a struct that embeds one.
func JSON[Document any](w io.Writer, document Document) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document)
}

// Text writes the verdict, the meshes and the findings.
func Text(w io.Writer, p *plan.Plan) error {
	text := fmt.Sprintln(p.Report.Status)
	for _, f := range p.Report.Findings {
		text += fmt.Sprintf("%s: %s\n", f.Severity, f.Message)
	}
	_, err := io.WriteString(w, text)
	return err
}

// Load is the bytes that went from one chip to a neighbour.
type Load map[[2]fabric.Node]int64

package fabric

import (
	"errors"
	"fmt"
)

// ErrUndecided means that [Map] neither found a placement nor showed that there is none.
var ErrUndecided = errors.New("undecided: no placement was found, and none was ruled out")

// NoFitError means that no valid placement exists.
type NoFitError struct {
	// Findings says why. Those of severity error come first.
	Findings []Finding
	// Nearest is the placement found that lacks the fewest links, or nil if the
	// trouble is not links that cables could bring. It keeps to host ranks and, unless Findings says otherwise, to pinnings.
	Nearest *Placement

	report *Report
}

// Error gives the first reason, and counts the others.
func (e *NoFitError) Error() string {
	message := "the descriptor does not fit the cluster"
	reasons, _ := splitErrors(e.Findings)
	if len(reasons) > 0 {
		message += ": " + reasons[0].Message
	}
	if len(reasons) > 1 {
		message += fmt.Sprintf(" (and %d more)", len(reasons)-1)
	}
	return message
}

// Report returns the failure in its stored form, with the nearest placement if there is one.
func (e *NoFitError) Report() *Report {
	if e.report == nil {
		return newReport(Failed, e.Findings)
	}
	return e.report
}

package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestInfo(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata/info"})
}

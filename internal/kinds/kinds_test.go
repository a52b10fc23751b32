package kinds

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// Stored scripts and fuzz inputs hold these words and numbers, and users' programs these rules.
func TestTheReleasedStepsAndRulesStay(t *testing.T) {
	file, err := os.ReadFile("testdata/released.txt")
	if err != nil {
		t.Fatal(err)
	}
	released := strings.FieldsFunc(string(file), func(r rune) bool { return r == '\n' || r == '\r' })
	var declared []string
	for n := range script.NumOps {
		if op := script.Op(n); op.Known() {
			declared = append(declared, fmt.Sprint("step ", n, " ", script.Step{Op: op, Name: 1, Label: "x"}))
		}
	}
	for _, rule := range machine.Rules() {
		declared = append(declared, "rule "+string(rule))
	}
	for _, line := range released {
		if !slices.Contains(declared, line) {
			t.Errorf("%s is gone, or has changed", line)
		}
	}
}

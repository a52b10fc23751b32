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
		op := script.Op(n)
		if !op.Known() {
			continue
		}
		line := fmt.Sprint("step ", n, " ", script.Step{Op: op, Name: 1, Label: "x"})
		if declared = append(declared, line); op < script.FirstExtendedOp && !slices.Contains(released, line) {
			t.Errorf("%s would change what stored fuzz inputs do: number it from %d up", line, script.FirstExtendedOp)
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

func TestEveryArgumentHasAKindAndEverySimplerStepTheSameRole(t *testing.T) {
	for n := range script.NumOps {
		info := script.Op(n).Info()
		for _, arg := range info.Args {
			if arg.Kind == 0 || arg.Name == "" {
				t.Errorf("%s has the argument %+v", info.Word, arg)
			}
		}
		if s := info.Simpler; s != 0 && (!s.Known() || s.Role() != info.Role) {
			t.Errorf("%s cannot stand in the place of %s", s, info.Word)
		}
	}
}

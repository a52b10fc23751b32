package catalog

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/internal/script"
)

// These tests are here because the catalogue links every built-in kind.

func TestANewStepHasAnExtendedNumber(t *testing.T) {
	released, err := os.ReadFile("../kinds/testdata/released.txt")
	if err != nil {
		t.Fatal(err)
	}
	for op := range script.FirstExtendedOp {
		if op.Known() && !strings.Contains(string(released), fmt.Sprintf("step %d ", op)) {
			t.Errorf("%s would change what stored fuzz inputs do: number it from %d up", op, script.FirstExtendedOp)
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

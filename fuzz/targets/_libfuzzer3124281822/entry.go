package entry

import (
	"os"

	p "github.com/allocheck/allocheck/fuzz/targets"
)

var function = map[string]func([]byte) int{
	"FuzzNamed": p.FuzzNamed,
}[os.Getenv("ALLOCHECK_FUZZ_FUNCTION")]

func Fuzz(data []byte) int { return function(data) }

package main

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
)

// engineInterleave is tried on the racy defects only, and has a table of its own.
const engineInterleave = "interleave"

// interleaveTable measures props.Interleave on one core. That option works only in a test, so one makes the tries.
func interleaveTable(ctx context.Context, o *options) (string, error) {
	cmd := exec.CommandContext(ctx, "go", "test", "github.com/allocheck/allocheck/internal/interleave", "-count=1", "-timeout=0", "-v",
		"-run=^TestScoreboard$", fmt.Sprint("-seeds=", o.seeds), fmt.Sprint("-cap=", o.limit), "-defects="+o.defects)
	cmd.Env = append(cmd.Environ(), "GOMAXPROCS=1")
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", engineInterleave, err, out)
	}
	var table strings.Builder
	for line := range strings.Lines(string(out)) {
		if strings.HasPrefix(line, "|") {
			table.WriteString(line)
		}
	}
	return table.String(), nil
}

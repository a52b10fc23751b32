package props

import (
	"flag"
	"slices"
	"strings"
	"testing"
)

var _ = flag.String("props-own", "", "a flag of the test binary's own")

func TestAChildGetsOnlyHarmlessArguments(t *testing.T) {
	parent := "-test.timeout 1m -test.v -props-own -test.run -test.count=5 -test.short --test.cpuprofile=x -test.gocoverdir=/c rest -test.run=x"
	want := `-test.run=^A$/^b\.c$ -test.v -props-own -test.run -test.short -test.gocoverdir=/c rest -test.run=x`
	if got := childArgs("A/b.c", strings.Fields(parent)); !slices.Equal(got, strings.Fields(want)) {
		t.Errorf("got %q", got)
	}
}

package catalog

import (
	"slices"
	"testing"
)

func TestWhichTargetsUseADevice(t *testing.T) {
	var got []string
	for _, e := range Production() {
		if e.UsesDevice() {
			got = append(got, e.Name)
		}
	}
	if want := []string{"pool", "pool/described", "queue", "queue/concurrent", "queue/differential", "zerocopy"}; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	for name, want := range map[string]bool{"pool-early-reuse": true, "queue-short-column": true, "staging-reused": true, "realloc-overlap": false} {
		if e, err := Lookup("defect/" + name); err != nil || e.UsesDevice() != want {
			t.Errorf("%s: want %v: %v", name, want, err)
		}
	}
}

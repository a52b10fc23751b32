package generate

import (
	"testing"

	"github.com/allocheck/allocheck/internal/base/rng"
)

// A row that the rows above it cover would never be run.
func TestEveryShapeComesEarlyWhateverTheSeed(t *testing.T) {
	const runs = 2 * 4096
	for seed := range uint64(3) {
		taken := map[*shape]int{}
		for index := range uint64(runs) {
			r := rng.New(seed, index)
			taken[shapeOf(&r, index)]++
		}
		for i := range shapes {
			if s := &shapes[i]; taken[s] == 0 || s.name == "" || s.reason == "" {
				t.Errorf("seed %d: the shape %q (%s) has %d runs", seed, s.name, s.reason, taken[s])
			}
		}
		if mixed := taken[nil]; 4*mixed < 3*runs {
			t.Errorf("seed %d: only %d of %d runs are mixed", seed, mixed, runs)
		}
	}
}

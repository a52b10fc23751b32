package shrink

import (
	"cmp"
	"slices"

	"github.com/allocheck/allocheck/internal/base/sat"
	"github.com/allocheck/allocheck/internal/script"
)

// What the passes assume of sizes, and of the room that they take in a target.

// hasSize reports whether the first argument of a step says how much it takes or moves.
func hasSize(step script.Step) bool {
	if step.Op.NumArgs() == 0 {
		return false
	}
	kind := step.Op.ArgKind(0)
	return kind == script.Size || kind == script.Count && step.Op.Role() == script.Defines
}

// sized lists the steps that have a size, by index.
func sized(steps []script.Step) []int {
	var all []int
	for i, step := range steps {
		if hasSize(step) {
			all = append(all, i)
		}
	}
	return all
}

// largest lists the n steps with the largest sizes, by index and in order.
func largest(steps []script.Step, n int) []int {
	all := sized(steps)
	slices.SortStableFunc(all, func(i, j int) int { return cmp.Compare(steps[j].Args[0], steps[i].Args[0]) })
	all = all[:min(len(all), n)]
	slices.Sort(all)
	return all
}

// subsets lists each step alone, each pair, and all. Any more would cost too many tries.
func subsets(steps []int) [][]int {
	var sets [][]int
	for n, i := range steps {
		sets = append(sets, []int{i})
		for _, j := range steps[:n] {
			sets = append(sets, []int{j, i})
		}
	}
	if len(steps) > 2 {
		sets = append(sets, steps)
	}
	return sets
}

// A layout is a guess at the room that a block takes: its size and a header, rounded up to a granule.
type layout struct{ header, granule uint64 }

var plainLayout = layout{granule: 1}

func (l layout) room(size uint64) uint64 { return sat.RoundUp(sat.Add(size, l.header), l.granule) }

// A peak is a point of a script at which the target is fuller than before and after it.
type peak struct {
	steps int    // that come before it
	left  uint64 // of the capacity
}

// peaks lists those of the script, the fullest first. It takes a step that has a name and no number for the
// end of that block, and a request that does not fit for one that is refused.
func (s *Shrinker) peaks(l layout) []peak {
	all, rooms := []peak{{left: s.best.Script.Params[script.Capacity]}}, map[script.Name]uint64{}
	left, rising := all[0].left, true
	for i, step := range s.steps() {
		var room uint64
		if hasSize(step) {
			room = l.room(step.Args[0])
		}
		was := rooms[step.Name]
		if step.Name == 0 || step.Op.NumArgs() > 0 && !hasSize(step) || room == was || room > left+was {
			continue
		}
		left, rooms[step.Name] = left+was-room, room
		if room > was && rising {
			all[len(all)-1] = peak{i + 1, left}
		} else if room > was {
			all = append(all, peak{i + 1, left})
		}
		rising = room > was
	}
	slices.SortStableFunc(all, func(a, b peak) int { return cmp.Compare(a.left, b.left) })
	return all
}

// layouts returns the plain layout, and then the n others under which the script comes nearest to filling
// its capacity. The exact room matters mostly to a failure that needs a full target.
func (s *Shrinker) layouts(n int) []layout {
	// Each layout costs some tries, which are slow for a long script.
	const mostSteps = 50_000
	if n = min(n, mostSteps/(len(s.steps())+1)); n == 0 {
		return []layout{plainLayout}
	}
	granules := []uint64{1, 8, 16, 32, 64, 256}
	if step := s.Bounds[script.Capacity].Step; step > 1 {
		granules = []uint64{step}
	}
	var all []layout
	left := map[layout]uint64{}
	for _, granule := range granules {
		for _, header := range []uint64{0, 4, 8, 16, 24, 32, 48, 64} {
			if l := (layout{header, granule}); l != plainLayout {
				all, left[l] = append(all, l), s.peaks(l)[0].left
			}
		}
	}
	slices.SortStableFunc(all, func(a, b layout) int { return cmp.Compare(left[a], left[b]) })
	return append([]layout{plainLayout}, all[:min(n, len(all))]...)
}

package wire

import (
	"bytes"
	"fmt"
	"time"

	"github.com/allocheck/allocheck/internal/generate/guide"
	"github.com/allocheck/allocheck/internal/wire/dictionary"
)

// An input that holds dictionary.Generated has no records. It stands for some runs of the default engine,
// which a hash of all its bytes selects. So whatever a fuzzer changes in it draws other runs, of any kind.
// As with a seed, their steps may change with the release and with the target's code.

// A Selection is the runs that such an input stands for.
type Selection struct {
	Seed, First uint64
	Runs        int64
	Guided      *guide.Run // its Family and Length; nil for blind runs
}

// A selectable is a kind of Selection. Most take some milliseconds, and the odds of a slow one are low
// enough for it to take no more of the time than those.
type selectable struct {
	odds   uint64
	runs   int64
	guided *guide.Run
	seeds  int // how many a fuzzer starts with
	slow   bool
}

// blindParts is how many selections it takes to cover every turn of the shapes of blind runs.
const blindParts = 128

var selectables = [...]selectable{
	{odds: 414, runs: 128, seeds: 32},
	{odds: 40, runs: 4, seeds: 4, guided: &guide.Run{Family: guide.Rare}},
	{odds: 30, runs: 32, seeds: 2, guided: &guide.Run{Family: guide.Validated}},
	{odds: 270, runs: 256, seeds: 12, guided: &guide.Run{Family: guide.Thresholds}},
	{odds: 140, runs: 32, seeds: 8, guided: &guide.Run{Family: guide.Totals, Length: 4 * time.Millisecond}},
	{odds: 120, runs: 6, seeds: 12, guided: &guide.Run{Family: guide.Cycles, Length: 4 * time.Millisecond}},
	{odds: 8, runs: 1, seeds: 3, guided: &guide.Run{Family: guide.Longest, Length: 400 * time.Millisecond}, slow: true},
	{odds: 2, runs: 2, seeds: 2, guided: &guide.Run{Family: guide.Volume}, slow: true},
}

const allOdds = 1024

func selected(data []byte) (kind *selectable, seed uint64) {
	for _, b := range data {
		seed = hash(seed ^ uint64(b))
	}
	roll := hash(seed) % allOdds
	for i := range selectables {
		if kind = &selectables[i]; roll < kind.odds {
			break
		}
		roll -= kind.odds
	}
	return kind, seed
}

// Select returns the runs that an input stands for, or false if it is a row of records.
func Select(data []byte) (Selection, bool) {
	if !bytes.Contains(data, []byte(dictionary.Generated)) {
		return Selection{}, false
	}
	kind, seed := selected(data)
	return Selection{Seed: seed, First: seed >> 32 % blindParts * uint64(kind.runs), Runs: kind.runs, Guided: kind.guided}, true
}

// Generated returns inputs that select runs. None takes longer than a few milliseconds
// on a fast target, unless slow is set: then those that take seconds come last, and are the longest.
func Generated(slow bool) [][]byte {
	var quick, long [][]byte
	found := map[*selectable]int{}
	for n := range 16 * allOdds {
		// The padding takes most of a fuzzer's changes, which would otherwise make records of the input.
		data := fmt.Appendf(nil, "%s%024d", dictionary.Generated, n)
		if kind, _ := selected(data); !kind.slow && found[kind] < kind.seeds {
			quick, found[kind] = append(quick, data), found[kind]+1
		}
		data = append(data[:len(data):len(data)], '+')
		if kind, _ := selected(data); slow && kind.slow && found[kind] < kind.seeds {
			long, found[kind] = append(long, data), found[kind]+1
		}
	}
	return append(quick, long...)
}

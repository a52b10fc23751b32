package wire

import (
	"slices"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/wire/dictionary"
)

func TestTheSeedsSelectEveryKindOfRun(t *testing.T) {
	var odds uint64
	quick, all := Generated(false), Generated(true)
	for i := range selectables {
		kind := &selectables[i]
		count := func(inputs [][]byte) int {
			return len(slices.DeleteFunc(slices.Clone(inputs), func(data []byte) bool {
				s, ok := Select(data)
				return !ok || s.Guided != kind.guided
			}))
		}
		if odds += kind.odds; count(all) != kind.seeds || kind.slow != (count(quick) == 0) {
			t.Errorf("of kind %d there are %d seeds, and %d quick ones", i, count(all), count(quick))
		}
	}
	if odds != allOdds {
		t.Errorf("the odds sum to %d", odds)
	}
}

func TestOtherInputsSelectNothing(t *testing.T) {
	r, inputs := rng.New(1, 0), Starters()
	for range 10_000 {
		inputs = append(inputs, randomBytes(&r, 256))
	}
	for _, word := range dictionary.Words[1:] {
		inputs = append(inputs, []byte(word))
	}
	for _, data := range inputs {
		if _, ok := Select(data); ok {
			t.Errorf("%x selects generated runs", data)
		}
	}
}

func TestALoopCanBeEncoded(t *testing.T) {
	s, err := script.Parse("script", strings.NewReader("allocheck 1\ncapacity 256\na = alloc 1\nb = alloc 2\nloop 1 300\nc = alloc 3\nfree c\nfree a"))
	if err != nil {
		t.Fatal(err)
	}
	if got := play(t, Encode(s), 0).Renumbered(); !got.Equal(s) {
		t.Errorf("encoded\n%v\ndecoded\n%v", s, got)
	}
}

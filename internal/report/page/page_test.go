package page

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/allocheck/allocheck/internal/machine"
)

var (
	tags     = regexp.MustCompile(`<[!/a-zA-Z]\w*`)
	embedded = regexp.MustCompile(`(?s)id="data">(.*?)</script>`)
)

func TestTextStaysText(t *testing.T) {
	emptyRun, err := Run(nil)
	must(t, err)
	run, err := Run(runWithMarkup(t)[:1])
	must(t, err)
	runs, err := Run(runWithMarkup(t))
	must(t, err)
	trace, err := traceWithMarkup().HTML()
	must(t, err)
	quoted, err := json.Marshal(markup)
	must(t, err)
	for name, page := range map[string]string{"run": string(run), "runs": string(runs), "trace": string(trace)} {
		if got, want := tags.FindAllString(page, -1), tags.FindAllString(string(emptyRun), -1); !slices.Equal(got, want) {
			t.Errorf("%s has the tags %v, where a page with no text has %v", name, got, want)
		}
		if data := embedded.FindStringSubmatch(page)[1]; !json.Valid([]byte(data)) || !strings.Contains(data, string(quoted)) {
			t.Errorf("%s lost its text: %s", name, data)
		}
		if !utf8.ValidString(page) || strings.Contains(page, "\x00") {
			t.Errorf("%s is not text", name)
		}
	}
}

func TestLongFailureKeepsBlocksAtFault(t *testing.T) {
	const n = 2*maxSpans + 1
	f := manyBlocks(n)
	d := newFailureData(f, nil)
	if d.First != n-maxSteps || len(d.Steps) != maxSteps || len(d.Spans) != maxSpans || d.AllSpans != n || d.Script != f.Script.String() {
		t.Errorf("steps %d+%d, spans %d of %d", d.First, len(d.Steps), len(d.Spans), d.AllSpans)
	}
	var blamed []int
	for _, s := range d.Spans {
		if s.Blamed {
			blamed = append(blamed, s.From)
		}
		if s.Lo >= 32*maxSpans {
			t.Fatalf("%v is far from the fault", s)
		}
	}
	if !slices.Equal(blamed, []int{0, n - 1}) {
		t.Errorf("the spans at fault start at steps %v", blamed)
	}
}

func TestLongHistoryKeepsCallsAtFault(t *testing.T) {
	const n = 5 * maxCalls
	for _, blamed := range [][]int64{nil, {0}, {3, 4, n / 2, n - 1}} {
		calls := make([]machine.Call, n)
		for i := range int64(n) {
			calls[n-1-i] = machine.Call{Start: i, End: i + 1, Blamed: slices.Contains(blamed, i)}
		}
		var starts []int64
		for _, c := range nearestCalls(calls) {
			starts = append(starts, c.Start)
		}
		if len(starts) > maxCalls || !slices.IsSorted(starts) || len(slices.Compact(slices.Clone(starts))) != len(starts) {
			t.Errorf("blaming %v keeps %v", blamed, starts)
		}
		if blamed == nil {
			blamed = []int64{n - 1}
		}
		for _, i := range blamed {
			if !slices.Contains(starts, i) || !slices.Contains(starts, max(i-100, 0)) {
				t.Errorf("blaming %v drops call %d, or what led up to it", blamed, i)
			}
		}
	}
}

func TestTimesBecomeRanks(t *testing.T) {
	var got [][2]int
	for _, c := range newFailureData(history(t), nil).Calls {
		got = append(got, [2]int{c.Start, c.End})
	}
	if want := [][2]int{{0, 1}, {2, 6}, {3, 5}, {4, 7}, {8, -1}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

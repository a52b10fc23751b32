package page

import (
	"cmp"
	"slices"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
)

// A failure that was not shrunk may have millions of steps. Its page holds the whole script, but
// draws only so much of it, and says so.
const (
	maxSteps = 5000
	maxSpans = 5000
	maxCalls = 2000
)

// A Replay says how to make a failure happen again.
type Replay struct {
	Command string `json:"command"` // for a shell
	File    string `json:"file"`    // the script that it reads
	Saved   bool   `json:"saved"`   // that file exists; otherwise the reader must save the script under its name
}

// String returns the sentence for an account, or "" if there is no command.
func (r Replay) String() string {
	switch {
	case r.Command == "":
		return ""
	case r.Saved:
		return "To replay it:\n\n    " + r.Command
	}
	return "To replay it, save the script as " + r.File + ":\n\n    " + r.Command
}

type failureData struct {
	Rule    machine.Rule `json:"rule"`
	Message string       `json:"message"`
	Caveats []string     `json:"caveats,omitempty"`
	Stack   string       `json:"stack"`
	Script  string       `json:"script"`
	Replay  Replay       `json:"replay,omitzero"`

	Header string     `json:"header"`
	First  int        `json:"first"` // the number of Steps[0], from 0
	Steps  []stepData `json:"steps"`

	Offsets  bool       `json:"offsets"`
	Base     uint64     `json:"base,string"`
	Size     uint64     `json:"size,string"`
	Spans    []spanData `json:"spans"`
	AllSpans int        `json:"allSpans"`

	Calls    []callData `json:"calls"`
	AllCalls int        `json:"allCalls"`
	CallStep int        `json:"callStep"`
	Story    bool       `json:"story,omitempty"` // the calls are the moments of a schedule
}

type stepData struct {
	Text   string `json:"text"`
	Note   string `json:"note,omitempty"`
	Name   string `json:"name,omitempty"`
	Lane   string `json:"lane,omitempty"`
	Blamed bool   `json:"blamed,omitempty"` // it names a block at fault
}

type spanData struct {
	Name   string `json:"name"`
	Lo     uint64 `json:"lo,string"`
	Hi     uint64 `json:"hi,string"`
	From   int    `json:"from"`
	To     int    `json:"to"`
	Blamed bool   `json:"blamed,omitempty"` // the last placement of a block at fault
}

type callData struct {
	Goroutine int    `json:"lane"`
	Start     int    `json:"start"` // only the order of times matters, so these are ranks
	End       int    `json:"end"`   // -1 if it never returned
	Text      string `json:"text"`
	Blamed    bool   `json:"blamed,omitempty"`
	Source    string `json:"source,omitempty"`
}

func newFailureData(f *search.Failure, caveats []string) *failureData {
	p := &f.Picture
	first := max(len(f.Script.Steps)-maxSteps, 0)
	spans := spansSince(f, first)
	data := &failureData{
		Rule: f.Rule, Message: f.Message, Caveats: caveats, Stack: f.Stack, Script: f.Script.String(),
		Header: f.Script.Header(), First: first, Steps: stepsSince(f, first),
		Offsets: p.Offsets, Base: p.Base, Size: p.Size, Spans: nearestSpans(spans), AllSpans: len(spans),
		Calls: ranked(nearestCalls(p.Calls)), AllCalls: len(p.Calls), CallStep: p.CallStep,
	}
	if len(p.Story) > 0 {
		data.Calls, data.AllCalls, data.Story = moments(p.Story), len(p.Story), true
	}
	return data
}

// moments draws a story as calls that follow one another. Those that end at a line of source stand out.
func moments(story []machine.Moment) []callData {
	data := make([]callData, len(story))
	for i, m := range story {
		data[i] = callData{Goroutine: m.Goroutine, Start: 2 * i, End: 2*i + 1, Text: m.String(), Blamed: m.Place.File != "", Source: m.Place.Source}
	}
	return data
}

func stepsSince(f *search.Failure, first int) []stepData {
	steps := make([]stepData, len(f.Script.Steps)-first)
	for i, s := range f.Script.Steps[first:] {
		steps[i].Text = s.String()
		if first+i < len(f.Picture.Notes) {
			steps[i].Note = f.Picture.Notes[first+i]
		}
		if first+i < len(f.Picture.StepLanes) {
			steps[i].Lane = f.Picture.StepLanes[first+i]
		}
		if name, ok := f.Picture.Reached[first+i]; ok {
			s.Name = name
		}
		if s.Op.Role() != script.Plain {
			steps[i].Name, steps[i].Blamed = s.Name.String(), slices.Contains(f.Names, s.Name)
		}
	}
	return steps
}

func spansSince(f *search.Failure, first int) []spanData {
	spans := []spanData{}
	last := map[script.Name]int{}
	for _, s := range f.Picture.Spans {
		if s.To >= 0 && s.To < first {
			continue
		}
		if slices.Contains(f.Names, s.Name) {
			last[s.Name] = len(spans)
		}
		spans = append(spans, spanData{Name: s.Name.String(), Lo: s.Lo, Hi: s.Hi, From: s.From, To: s.To})
	}
	for _, i := range last {
		spans[i].Blamed = true
	}
	return spans
}

// nearestSpans keeps the spans at fault, and those that lie nearest to them or to the newest span.
func nearestSpans(spans []spanData) []spanData {
	if len(spans) <= maxSpans {
		return spans
	}
	centre := spans[len(spans)-1].Lo
	if i := slices.IndexFunc(spans, func(s spanData) bool { return s.Blamed }); i >= 0 {
		centre = spans[i].Lo
	}
	distance := func(s spanData) uint64 {
		if s.Blamed {
			return 0
		}
		return max(max(s.Lo, centre)-min(s.Lo, centre), 1)
	}
	slices.SortStableFunc(spans, func(a, b spanData) int { return cmp.Compare(distance(a), distance(b)) })
	return spans[:maxSpans]
}

// nearestCalls keeps, in order of start, the calls at fault and those around them, or else the last.
func nearestCalls(all []machine.Call) []machine.Call {
	calls := slices.SortedStableFunc(slices.Values(all), func(a, b machine.Call) int { return cmp.Compare(a.Start, b.Start) })
	if len(calls) <= maxCalls {
		return calls
	}
	var blamed []int
	for i, c := range calls {
		if c.Blamed && len(blamed) < maxCalls {
			blamed = append(blamed, i)
		}
	}
	if len(blamed) == 0 {
		return calls[len(calls)-maxCalls:]
	}
	reach := (maxCalls/len(blamed) - 1) / 2
	var kept []machine.Call
	next := 0
	for _, i := range blamed {
		from := max(i-reach, next)
		next = min(i+reach+1, len(calls))
		kept = append(kept, calls[from:next]...)
	}
	return kept
}

func ranked(calls []machine.Call) []callData {
	times := make([]int64, 0, 2*len(calls))
	for _, c := range calls {
		times = append(times, c.Start, max(c.Start, c.End))
	}
	slices.Sort(times)
	times = slices.Compact(times)
	data := make([]callData, len(calls))
	for i, c := range calls {
		data[i] = callData{Goroutine: c.Goroutine, End: -1, Text: c.Text, Blamed: c.Blamed}
		data[i].Start, _ = slices.BinarySearch(times, c.Start)
		if c.End >= 0 {
			data[i].End, _ = slices.BinarySearch(times, max(c.Start, c.End))
		}
	}
	return data
}

package machine

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/allocheck/allocheck/internal/script"
)

// What a picture keeps of the steps that leave the log, during which the machine draws nothing.

// A Redrawer is a Machine that can bring Env.Picture up to date after such steps. It must not call the target.
type Redrawer interface{ Redraw() }

// BeginFold is how the runner says that the current step stands for others. cycle is the length of a
// script.Loop's, or 0.
func (b *PictureBuilder) BeginFold(cycle int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.folders == nil {
		b.folders = map[int]*folder{}
	}
	b.folders[b.step] = &folder{least: 2 * cycle}
}

// Reach is how the runner says that the current step is made on another name than its own. 0 takes that back.
func (b *PictureBuilder) Reach(name script.Name) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if name == 0 {
		delete(b.picture.Reached, b.step)
		return
	}
	if b.picture.Reached == nil {
		b.picture.Reached = map[int]script.Name{}
	}
	b.picture.Reached[b.step] = name
}

// Fold is how the runner says that the steps after the one at an index have passed, and leave the log.
// The span of what one of them has given back ends at that index.
func (b *PictureBuilder) Fold(at int, steps []script.Step, givesBack func(script.Op) bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	p, f := &b.picture, b.folders[at]
	for i, s := range steps {
		if name, ok := p.Reached[at+1+i]; ok {
			s.Name = name
			delete(p.Reached, at+1+i)
		}
		if span, ok := b.open[s.Name]; ok && givesBack(s.Op) {
			p.Spans[span].To = at
			delete(b.open, s.Name)
		}
		f.add(MadeStep{Step: s, Outcome: p.Outcomes[at+1+i]})
	}
	b.step, p.Outcomes = at, p.Outcomes[:at+1]
}

// MoveBackTo makes an earlier step the current one, and leaves what is known of those after it.
func (b *PictureBuilder) MoveBackTo(step int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.step = step
}

// Replace makes live the only spans that outlast the current step. It reads their Name, Lo and Hi.
func (b *PictureBuilder) Replace(live iter.Seq[Span]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	p, gone := &b.picture, b.open
	b.open = map[script.Name]int{}
	for s := range live {
		if i, ok := gone[s.Name]; ok && p.Spans[i].Lo == s.Lo && p.Spans[i].Hi == s.Hi {
			b.open[s.Name] = i
			delete(gone, s.Name)
			continue
		}
		b.open[s.Name] = len(p.Spans)
		p.Spans = append(p.Spans, Span{s.Name, s.Lo, s.Hi, b.step, -1})
	}
	for _, i := range gone {
		p.Spans[i].To = b.step
	}
}

// addFolds completes a copy of the picture, notes included.
func (b *PictureBuilder) addFolds(p *Picture) {
	if len(b.folders) == 0 {
		return
	}
	note := func(step int, text string) {
		p.Notes = append(p.Notes, make([]string, max(step+1-len(p.Notes), 0))...)
		p.Notes[step] = strings.TrimSuffix(text+"; "+p.Notes[step], "; ")
	}
	p.Folds, p.Reached = map[int]Fold{}, maps.Clone(p.Reached)
	for step, f := range b.folders {
		p.Folds[step] = f.result()
		note(step, p.Folds[step].summary())
	}
	for step, name := range p.Reached {
		note(step, "the next in order: "+name.String())
	}
}

// summary counts the steps and gives the names that they define, which a message may use.
func (f Fold) summary() string {
	var steps uint64
	var names []script.Name
	for _, s := range f.Stretches {
		steps += s.Count * uint64(len(s.Steps))
		for _, m := range s.Steps {
			if m.Step.Op.Role() == script.Defines {
				names = append(names, m.Step.Name, m.In(s.Count-1).Step.Name)
			}
		}
	}
	text := fmt.Sprint(steps, " more steps")
	if steps == 1 {
		text = "1 more step"
	}
	switch {
	case steps == 0:
		return ""
	case len(names) == 0:
		return text
	case slices.Min(names) == slices.Max(names):
		return fmt.Sprintf("%s, making %s", text, names[0])
	}
	return fmt.Sprintf("%s, making %s to %s", text, slices.Min(names), slices.Max(names))
}

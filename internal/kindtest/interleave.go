package kindtest

import (
	"testing"

	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
	"github.com/allocheck/allocheck/props"
)

// Interleave is props.Check with props.Interleave, but returns its report, and neither replays nor saves a
// script. In a twin that was started for another call it returns false, and the test must then judge nothing.
func Interleave(t *testing.T, target props.Target, opts ...props.Option) (search.Report, bool) {
	t.Helper()
	return divert(t, target, nil, opts)
}

// ReplayInterleaved is Interleave for one script, as if it were saved.
func ReplayInterleaved(t *testing.T, target props.Target, s script.Script) (search.Report, bool) {
	t.Helper()
	return divert(t, target, &s, nil)
}

func divert(t *testing.T, target props.Target, replay *script.Script, opts []props.Option) (r search.Report, ran bool) {
	t.Helper()
	diverted := handle.NewOption(func(s *handle.Settings) error {
		s.Diversion = &handle.Diversion{Replay: replay, Report: func(got search.Report) { r, ran = got, true }}
		return nil
	})
	props.Check(t, target, append(opts, props.Interleave(), props.Option(diverted))...)
	return r, ran
}

package props

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"

	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/machine"
	scripts "github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
)

// Run searches for a failure, and shrinks the first that it finds. Its error is for a faulty
// description or environment, never for a finding. When ctx ends it reports what it has so far.
func Run(ctx context.Context, target Target, opts ...Option) (Report, error) {
	s, err := settingsOutsideTests(opts)
	if err != nil {
		return Report{}, err
	}
	r, err := searchOrTrace(ctx, handle.Target(target).Unwrap(), s)
	return newReport(&r, originOf(&s)), err
}

// Replay runs one script, and does not shrink it. Steps that the target lacks, or that its promises
// exclude, do nothing, and stand first in [Report.Unexercised].
func Replay(ctx context.Context, target Target, script string, opts ...Option) (Report, error) {
	s, err := settingsOutsideTests(opts)
	if err != nil {
		return Report{}, err
	}
	if s.Trace != nil {
		return Report{}, errors.New("the option Trace works with Check and Run, and Replay has a script of its own")
	}
	parsed, err := scripts.Parse("script", strings.NewReader(script))
	if err != nil {
		return Report{}, err
	}
	r, err := search.Replay(ctx, handle.Target(target).Unwrap(), s.Config, parsed, false)
	return newReport(&r, "replayed"), err
}

func settings(opts []Option) (handle.Settings, error) {
	s, err := handle.Apply(opts)
	if err == nil && s.Interleaved && s.Trace != nil {
		err = errors.New("the options Interleave and Trace do not go together: a trace's calls are made in order")
	}
	if err == nil && s.Preemptions > 0 && (!s.Interleaved || s.Exhaustive == 0) {
		err = errors.New("the option Preemptions needs Interleave and Exhaustive")
	}
	if !s.Seeded {
		s.Seed = uint64(rand.Uint32()) // short enough to type
	}
	return s, err
}

func settingsOutsideTests(opts []Option) (handle.Settings, error) {
	s, err := settings(opts)
	if err == nil && s.Isolate {
		err = errors.New("the option Isolate works only with Check, which can start its own test again in a child process")
	}
	if err == nil && s.Interleaved {
		err = errors.New("the option Interleave works only with Check, which can build its own test again and start that")
	}
	return s, err
}

func searchOrTrace(ctx context.Context, t machine.Target, s handle.Settings) (search.Report, error) {
	if source, ok := s.Trace.(*traceSource); ok {
		return playTrace(ctx, t, s.Config, source)
	}
	return search.Search(ctx, t, s.Config)
}

package queues_test

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
	"github.com/allocheck/allocheck/props"
)

// play runs steps, separated by "; ", on the virtual or the real clock, and returns their failure or nil.
// A timeout of 0 is the default.
func play(t *testing.T, target props.Target, virtual bool, timeout time.Duration, steps string) *search.Failure {
	t.Helper()
	s, err := script.Parse("script", strings.NewReader("allocheck 1\n"+strings.ReplaceAll(steps, "; ", "\n")))
	if err != nil {
		t.Fatal(err)
	}
	c := search.Config{StepTimeout: timeout}
	if virtual {
		c.Bubble = func(f func()) { synctest.Test(t, func(*testing.T) { f() }) }
	}
	runner, err := search.NewInProcess(handle.Target(target).Unwrap(), c.Run())
	if err != nil {
		t.Fatal(err)
	}
	r, err := runner.Execute(t.Context(), search.Job{Script: s, Explain: true})
	if err != nil {
		t.Fatal(err)
	}
	if r.Violation == nil {
		return nil
	}
	return &search.Failure{Violation: *r.Violation, Script: r.Script, Picture: r.Picture}
}

func onBothClocks(t *testing.T, test func(t *testing.T, virtual bool)) {
	t.Run("real", func(t *testing.T) { test(t, false) })
	t.Run("virtual", func(t *testing.T) { test(t, true) })
}

// channelWith returns a queue on a channel, with one thing wrong or unusual.
func channelWith(p props.QueuePromises, change func(q *props.Queue)) props.Target {
	return testQueue{promises: p, open: func(capacity int) props.Queue {
		q := channel(capacity)
		change(&q)
		return q
	}}.target()
}

var channelPromises = props.QueuePromises{Concurrent: true, CloseDrains: true}

var errClosed = errors.New("closed")

type testQueue struct {
	name     string
	promises props.QueuePromises
	open     func(capacity int) props.Queue
}

func (s testQueue) target() props.Target {
	return props.ForQueue(s.promises, func(capacity int) (props.Queue, error) { return s.open(capacity), nil })
}

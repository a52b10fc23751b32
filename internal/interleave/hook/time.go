package hook

import (
	"context"
	"time"
)

// Delay wraps the duration of a timer.
func Delay(d time.Duration) time.Duration {
	if s := current(); s != nil {
		s.Deadline(time.Now().Add(d))
	}
	return d
}

// Deadline wraps the deadline of a context.
func Deadline(at time.Time) time.Time {
	if s := current(); s != nil {
		s.Deadline(at)
	}
	return at
}

// Sleep replaces time.Sleep.
func Sleep(d time.Duration) {
	switch s := current(); {
	case s == nil:
		time.Sleep(d)
	case d <= 0:
		s.Turn(turnsPerGosched)
	default:
		receive(s, "time to pass", time.After(Delay(d)))
	}
}

// AfterFunc replaces time.AfterFunc.
func AfterFunc(d time.Duration, f func()) *time.Timer { return time.AfterFunc(Delay(d), Go(f)) }

// Context replaces the functions of package context by its methods.
var Context contextFunctions

type contextFunctions struct{}

func (contextFunctions) AfterFunc(ctx context.Context, f func()) (stop func() bool) {
	return context.AfterFunc(ctx, Go(f))
}

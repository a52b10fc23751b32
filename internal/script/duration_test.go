package script

import (
	"math"
	"testing"
	"time"

	"github.com/allocheck/allocheck/internal/base/rng"
)

func TestDurationsAreWrittenAsPeopleDo(t *testing.T) {
	for text, d := range map[string]time.Duration{
		"0s": 0, "1ns": 1, "250us": 250 * time.Microsecond, "1.5s": 1500 * time.Millisecond, "10s": 10 * time.Second,
		"10m": 10 * time.Minute, "2m30s": 150 * time.Second, "36h": 36 * time.Hour, "1h0.000000001s": time.Hour + 1,
	} {
		if got := formatDuration(uint64(d)); got != text {
			t.Errorf("%v is written %q, not %q", d, got, text)
		}
	}
	for text, d := range map[string]time.Duration{"0": 0, "2D": 48 * time.Hour, "1d12h": 36 * time.Hour, "3µs": 3000, "1.5H": 90 * time.Minute} {
		if got, err := parseDuration([]byte(text)); err != nil || got != uint64(d) {
			t.Errorf("%q is read as %d, %v", text, got, err)
		}
	}
	for _, text := range []string{"5", "-1s", "d", "1d-1h", "1.5d", "s", "4KiB", "999999d", "9999999h", "18446744073709551616ns"} {
		if got, err := parseDuration([]byte(text)); err == nil {
			t.Errorf("%q is read as %d", text, got)
		}
	}
}

func TestEveryDurationSurvivesWriting(t *testing.T) {
	r := rng.New(1, 0)
	for range 20_000 {
		n := r.Spread(0, math.MaxUint64)
		if got, err := parseDuration([]byte(formatDuration(n))); err != nil || got != n {
			t.Fatalf("%d is written %q, and read as %d, %v", n, formatDuration(n), got, err)
		}
	}
}

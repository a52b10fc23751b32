package script

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// formatDuration writes nanoseconds as 250us, 1.5s, 2m30s or 36h.
func formatDuration(n uint64) string {
	if n > math.MaxInt64 {
		return strconv.FormatUint(n, 10) + "ns"
	}
	text := strings.Replace(time.Duration(n).String(), "µ", "u", 1)
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	return strings.Replace(text, "h0m", "h", 1)
}

// parseDuration reads what formatDuration writes and time.ParseDuration reads, in either case, and whole days
// before that, as in 2d or 1d12h.
func parseDuration(word []byte) (uint64, error) {
	const day = uint64(24 * time.Hour)
	text := strings.ToLower(string(word))
	if digits, ok := strings.CutSuffix(text, "ns"); ok {
		if n, err := strconv.ParseUint(digits, 10, 64); err == nil {
			return n, nil
		}
	}
	var (
		days uint64
		rest time.Duration
		err  error
	)
	digits, after, hasDays := strings.Cut(text, "d")
	if hasDays {
		days, err = strconv.ParseUint(digits, 10, 64)
		text = after
	}
	if err == nil && text != "" {
		rest, err = time.ParseDuration(text)
	}
	if err != nil || rest < 0 || days > math.MaxInt64/day {
		return 0, fmt.Errorf("%.40q is not a duration such as 250us, 1.5s, 2m30s, 36h or 7d", word)
	}
	return days*day + uint64(rest), nil
}

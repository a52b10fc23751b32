package script

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// units[i] stands for 1024 to the power of i+1.
var units = []string{"kib", "mib", "gib", "tib", "pib", "eib"}

// ParseNumber reads a whole number as people write one: 64, 0x40, 1_000 or 4KiB, in either case.
// A leading zero does not mean octal.
func ParseNumber(text string) (uint64, error) {
	digits, shift := strings.ToLower(text), 0
	for i, unit := range units {
		if rest, ok := strings.CutSuffix(digits, unit); ok {
			digits, shift = strings.TrimSpace(rest), 10*(i+1)
			break
		}
	}
	base := 10
	if rest, ok := strings.CutPrefix(digits, "0x"); ok {
		digits, base = rest, 16
	}
	n, err := strconv.ParseUint(strings.ReplaceAll(digits, "_", ""), base, 64)
	switch {
	case errors.Is(err, strconv.ErrRange), err == nil && n > math.MaxUint64>>shift:
		return 0, fmt.Errorf("%.40q does not fit in 64 bits", text)
	case err != nil:
		return 0, fmt.Errorf("%.40q is not a whole number such as 64, 0x40, 1_000 or 4KiB", text)
	}
	return n << shift, nil
}

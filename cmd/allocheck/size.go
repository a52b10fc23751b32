package main

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/allocheck/allocheck/internal/script"
)

// A sizeFlag is a number of bytes, as people type one: 4096, 0x40, 1_000, 5GB, "1.5 GiB" or 80g. kB to EB
// are powers of 1000. KiB to EiB are powers of 1024, and so is a letter alone, as with dd, docker and java.
type sizeFlag uint64

// A comma is taken only between groups of three digits, since elsewhere it may be a decimal point.
var sizePattern = regexp.MustCompile(`^((?:[\d_]*|[1-9]\d{0,2}(?:,\d{3})+)(?:\.\d+)?)\s*(?:([kmgtpe])(i?b?)|b|bytes?)?$`)

func (f *sizeFlag) Type() string   { return "SIZE" }
func (f *sizeFlag) String() string { return strconv.FormatUint(uint64(*f), 10) }

func (f *sizeFlag) Set(text string) error {
	n, err := parseSize(text)
	if err == nil {
		*f = sizeFlag(n)
	}
	return err
}

func parseSize(text string) (uint64, error) {
	if n, err := script.ParseNumber(strings.TrimSpace(text)); err == nil {
		return n, nil
	}
	notASize := fmt.Errorf("%.40q is not a size such as 4096, 0x40, 500MB or 1.5GiB", text)
	match := sizePattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if match == nil {
		return 0, notASize
	}
	digits, prefix, suffix := match[1], match[2], match[3]
	n, ok := new(big.Rat).SetString(strings.NewReplacer("_", "", ",", "").Replace(digits))
	switch {
	case !ok:
		return 0, notASize
	case prefix == "" && strings.Contains(digits, "."):
		return 0, fmt.Errorf("%.40q has a decimal point and no unit such as MB or GiB", text)
	case prefix != "" && strings.Count(digits, ",") == 1 && !strings.Contains(digits, "."):
		return 0, fmt.Errorf("the comma in %.40q may be a decimal point; write a point, or leave it out", text)
	}
	base := big.NewRat(1024, 1)
	if suffix == "b" {
		base = big.NewRat(1000, 1)
	}
	if prefix != "" {
		for range strings.Index("kmgtpe", prefix) + 1 {
			n.Mul(n, base)
		}
	}
	// PyTorch's messages give a capacity as 79.15 GiB, which is no whole number of bytes.
	whole := new(big.Int).Quo(n.Num(), n.Denom())
	switch {
	case !whole.IsUint64():
		return 0, fmt.Errorf("%.40q does not fit in 64 bits", text)
	case whole.Sign() == 0 && n.Sign() != 0:
		return 0, fmt.Errorf("%.40q is less than a byte", text)
	}
	return whole.Uint64(), nil
}

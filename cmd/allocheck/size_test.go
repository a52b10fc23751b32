package main

import (
	"strings"
	"testing"
)

func TestSizesAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]uint64{
		"0": 0, "4096": 4096, "010": 10, "0x40": 64, "0x1B": 27, "0x1e": 30, "1_000": 1000, "1,048,576": 1 << 20, "512B": 512, "9 bytes": 9,
		"5GB": 5e9, "5gb": 5e9, "5 GB": 5e9, " 5GB ": 5e9, "3kB": 3000, "3KB": 3000, "500MB": 5e8, "2TB": 2e12, "1PB": 1e15, "18EB": 18e18,
		"4KiB": 4096, "16 gib": 16 << 30, "1.5GiB": 3 << 29, "2Mi": 2 << 20, "0x10KiB": 16 << 10, "80G": 80 << 30, "64k": 64 << 10, ".5m": 1 << 19,
		"4.35GB": 435e7, "79.15 GiB": 84_986_665_369, "1,024.5 kB": 1_024_500, "010MB": 1e7, "18446744073709551615B": 1<<64 - 1,
	} {
		var got sizeFlag
		if err := got.Set(text); err != nil || uint64(got) != want {
			t.Errorf("%q: got %d, %v; want %d", text, got, err, want)
		}
	}
	for text, cause := range map[string]string{
		"": "not a size", "GB": "not a size", "-5GB": "not a size", "5GBs": "not a size", "1,5GB": "not a size", "1e9": "not a size", "1/2GB": "not a size",
		"1.5": "no unit", "1.000": "no unit", "1,500GB": "decimal point", "0.0001kB": "less than a byte",
		"16EiB": "64 bits", "19EB": "64 bits", "18446744073709551616": "64 bits",
	} {
		got := sizeFlag(7)
		if err := got.Set(text); err == nil || !strings.Contains(err.Error(), cause) || got != 7 {
			t.Errorf("%q: got %d, %v; want %q", text, got, err, cause)
		}
	}
}

package constants

import (
	"encoding/hex"
	"testing"
)

func TestLengthsOfWhatX86asmLacks(t *testing.T) {
	for name, digits := range map[string]string{
		"endbr64":     "f30f1efa",
		"vzeroupper":  "c5f877",
		"vpxor":       "c5f9efc0",
		"vmovdqu":     "c5fe7f442420",
		"vpshufd":     "c5f970c01b",
		"shlx":        "c4e2f1f7c0",
		"rorx":        "c4e3fbf0c005",
		"vpbroadcast": "c4e27d590500100000",
		"vmovdqu64":   "62f1fe487f0425e0ffffff",
		"adcx":        "66480f38f6c1",
	} {
		code, _ := hex.DecodeString(digits)
		if in, ok := decodeBytes(0, append(code, 0x90, 0x90)); !ok || int(in.next) != len(code) {
			t.Errorf("%s: the length is %d, want %d", name, in.next, len(code))
		}
		for n := range code {
			if _, ok := decodeBytes(0, code[:n]); ok {
				t.Errorf("%s: %d bytes were enough", name, n)
			}
		}
	}
}

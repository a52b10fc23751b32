package wire

// Starters returns a few inputs that take any target to its deep states. Unlike scripts, which
// hold the sizes that suited one target, they aim at whatever target reads them.
func Starters() [][]byte {
	const (
		fill, fillGap, fillWidest, fillRest, fillTop = headMove, headMove + 8, headMove + 10, headMove + 11, headMove + 7
		drain, resizeOwn, resizeGap, anything        = headMove + 0x10, headMove + 0x2D, headMove + 0x28, headMove + 0x30
		again1, again2, again3                       = headAgain, headAgain + 2, headAgain + 4
		oldest, alternate, plusOne                   = 1, 6, 13
		size64, times5, times289, times1025          = 31, 7, 56, 71
	)
	least, largest := []byte{headCapacity, 0}, []byte{headParam, 0, 0}
	var all [][]byte
	for verb := range byte(3) {
		all = append(all,
			// Completely full, one too many, and empty again.
			append(least[:2:2], fill, 3, verb, headUntilRefused, headUntilFull, fill, drain, 0, verb, oldest, headUntilRefused, fillWidest, fillRest, 0, 0, 0, 0, plusOne),
			// A checkerboard, and requests that just fit its holes.
			[]byte{fill, size64, verb, headUntilRefused, drain, 0, 0, alternate, again1, times5, fillGap, resizeOwn, 4, verb, resizeGap, 0, verb, again3, times5},
			// Very many live.
			append(largest[:3:3], fill, 7, verb, again1, times1025, drain, 0, 0, alternate, again1, times289, fill, 20, again1, times289),
			// Round and round, past an 8-bit counter.
			[]byte{fill, 9, fill, size64, verb, drain, 0, verb, oldest, again2, times289},
			// The top of the type, between steps of any kind.
			[]byte{fill, 9, fillTop, verb, verb, anything, 9, 3 * verb, anything, 9, 3*verb + 1, anything, 9, 3*verb + 2, again3, times5},
		)
	}
	return all
}

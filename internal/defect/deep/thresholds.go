// Package deep holds defects that lie where blind sampling does not go: at one odd size, after a long
// history, or behind a sequence of requests. Package defect registers them, and describes their style.
//
// They have a package of their own because the search reads the constants and the coverage of a target's package.
package deep

// mixed is Seed spread over 127 bits, so that its remainders by different numbers are unrelated.
const mixed = (Seed*0x9e3779b97f4a7c15 + 0x2545f4914f6cdd1d) * (Seed*0xbf58476d1ce4e5b9 + 0x94d049bb133111eb) *
	(Seed*0xd6e8feb86659fd93 + 0x5851f42d4c957f2d) % (1<<127 - 1)

// These stand in the machine code. Each range keeps clear of the powers of two, at which any search aims.
const (
	smallLimit  = (70_000 + mixed%52_009) | 1     // the least size that is not small
	leastHot    = (2_300 + mixed%1_499) | 1       // the least size that can have a fast path
	mediumLimit = (140_000 + mixed%107_999) | 1   // the most that a medium block takes, with its header
	copyLimit   = (280_000 + mixed%219_983) | 1   // the largest size for which Realloc copies in one piece
	pagedFrom   = copyLimit + 4 + mixed%3*2       // where a defect begins to copy by pages
	cacheLimit  = (1_120_000 + mixed%699_967) | 1 // the most bytes in the cache of large blocks

	// The sizes that a caller of the tiered heap is known to ask for in a row.
	firstSize  = (37 + mixed%23) | 1
	secondSize = (141 + mixed%101) | 1
	thirdSize  = (71 + mixed%47) | 1
	fourthSize = (281 + mixed%199) | 1
	fifthSize  = (19 + mixed%11) | 1
)

// These do too. They are exported since they give the lengths of the shortest scripts.
const (
	HotAfter      = (4_500 + mixed%3_203) | 1       // equal requests with a Free between each two, after which their size has a fast path
	SweepEvery    = (280_000 + mixed%209_987) | 1   // frees
	ListedBlocks  = (4_600 + mixed%3_109) | 1       // the most that the offset allocator keeps in a slice
	RenumberEvery = (1_100_000 + mixed%199_999) | 1 // pushes
)

// tuning is a variable, so its thresholds lie among the data, and no instruction holds them.
var tuning = struct{ largestPooled, largestUntracked int }{
	largestPooled:    (145_000 + mixed%99_991) | 1,
	largestUntracked: (285_000 + mixed%189_997) | 1,
}

// entropy is a variable so that the compiler cannot work out what computed returns.
var entropy uint64 = mixed % (1 << 64)

// computed returns an odd threshold from 9/8 to 15/8 of a power of two, which exists only at run time.
func computed(power int) int {
	return power + power/8 + int(entropy/uint64(power)%uint64(power/4*3)) | 1
}

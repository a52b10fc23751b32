package script

// The steps that a C library's malloc family has beside those of any heap.
const (
	Calloc Op = 120 + iota
	PosixMemalign
	ReallocNull
	FreeNull
)

func init() {
	define(map[Op]Shape{
		Calloc:        {Word: "calloc", Role: Defines, Args: []string{"COUNT", "SIZE"}, Simpler: Alloc},
		PosixMemalign: {Word: "posix_memalign", Role: Defines, Args: []string{"SIZE", "ALIGN"}, Simpler: Alloc},
		ReallocNull:   {Word: "realloc_null", Role: Defines, Args: []string{"SIZE"}, Simpler: Alloc},
		FreeNull:      {Word: "free_null"},
	})
}

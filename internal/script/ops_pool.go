package script

// The steps of the device pool, beside Alloc, Free, Refree, Validate and Close. Streams count from 0.
// Alloc uses stream 0, and Free the stream that allocated the block.
const (
	AllocOn Op = 40 + iota
	FreeOn
	UseOn
	SyncOn
	Trim
	TrimCancelled
	FailNext
)

func init() {
	stream := []string{"STREAM"}
	define(map[Op]Shape{
		AllocOn:       {Word: "alloc-on", Role: Defines, Args: []string{"SIZE", "STREAM"}, Simpler: Alloc},
		FreeOn:        {Word: "free-on", Role: Uses, Args: stream, Simpler: Free},
		UseOn:         {Word: "use-on", Role: Uses, Args: stream},
		SyncOn:        {Word: "sync-on", Args: stream},
		Trim:          {Word: "trim"},
		TrimCancelled: {Word: "trim-cancelled", Simpler: Trim},
		FailNext:      {Word: "fail-next", Args: []string{"CALL", "NTH", "STICKY"}},
	})
}

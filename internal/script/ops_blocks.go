package script

// The steps of heaps and ranges. Other kinds of target use them too where the meaning carries over.
const (
	Alloc Op = 1 + iota
	Aligned
	Realloc
	Free
	Refree
	Reset
	Validate
	Action
	Race
	Close
)

func init() {
	define(map[Op]Shape{
		Alloc:    {Word: "alloc", Role: Defines, Args: []string{"SIZE"}},
		Aligned:  {Word: "aligned", Role: Defines, Args: []string{"SIZE", "ALIGN"}, Simpler: Alloc},
		Realloc:  {Word: "realloc", Role: Uses, Args: []string{"SIZE"}, Simpler: Free},
		Free:     {Word: "free", Role: Uses},
		Refree:   {Word: "refree", Role: Uses},
		Reset:    {Word: "reset"},
		Validate: {Word: "validate"},
		Action:   {Word: "action", Labelled: true, Args: []string{"ARG"}},
		Race:     {Word: "race", Args: []string{"GOROUTINES", "ROUNDS", "SEED"}, Effort: [MaxArgs]uint64{1: 512}},
		Close:    {Word: "close"},
	})
}

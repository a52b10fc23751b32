package script

// The steps of queues, beside Validate, Action, Race and Close. A step whose word ends in -and is
// made together with the next one, so that no waiter is given time to run between them.
const (
	TryPush Op = 16 + iota
	TryPop
	Push
	Pop
	Cancel
	PushCancelled
	PopCancelled
	PushAnd
	PopAnd
	CancelAnd
	Len
	Burst
	CloseRace
)

// The steps that the device queue adds, beside FailNext. Stream 0 is a consumer that the host waits for.
const (
	Front Op = 29 + iota
	TryFront
	Take
	TryTake
	EndLease
	Misfit
	Elapse
	FreeQueue
)

func init() {
	crowd := []string{"GOROUTINES", "ROUNDS", "SEED"}
	define(map[Op]Shape{
		TryPush:       {Word: "try-push"},
		TryPop:        {Word: "try-pop"},
		Push:          {Word: "push", Role: Defines},
		Pop:           {Word: "pop", Role: Defines},
		Cancel:        {Word: "cancel", Role: Uses},
		PushCancelled: {Word: "push-cancelled", Simpler: TryPush},
		PopCancelled:  {Word: "pop-cancelled", Simpler: TryPop},
		PushAnd:       {Word: "push-and", Simpler: TryPush},
		PopAnd:        {Word: "pop-and", Simpler: TryPop},
		CancelAnd:     {Word: "cancel-and", Role: Uses, Simpler: Cancel},
		Len:           {Word: "len"},
		Burst:         {Word: "burst", Args: crowd, Effort: [MaxArgs]uint64{1: 64}},
		CloseRace:     {Word: "close-race", Args: crowd, Effort: [MaxArgs]uint64{1: 512}},

		Front:     {Word: "front", Args: []string{"STREAM"}},
		TryFront:  {Word: "try-front", Args: []string{"STREAM"}, Simpler: Front},
		Take:      {Word: "take", Role: Defines, Args: []string{"STREAM"}},
		TryTake:   {Word: "try-take", Role: Defines, Args: []string{"STREAM"}, Simpler: Take},
		EndLease:  {Word: "end-lease", Role: Uses},
		Misfit:    {Word: "push-misfit", Args: []string{"KIND"}},
		Elapse:    {Word: "elapse", Args: []string{"WORK"}},
		FreeQueue: {Word: "free-queue"},
	})
}

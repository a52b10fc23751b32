package script

// The steps of a zero-copy table, beside Close.
const (
	Input Op = 96 + iota
	Output
	Part
	CopyOnly
	Task
	Bind
	Infer
	BindFault
	BadTensor
	BadTask
	BadBind
)

func init() {
	define(map[Op]Shape{
		Input:     {Word: "input", Role: Defines, Args: []string{"SIZE", "OVER"}},
		Output:    {Word: "output", Role: Defines, Args: []string{"SIZE", "OVER"}},
		Part:      {Word: "part", Role: Uses, Args: []string{"RELATIVE"}},
		CopyOnly:  {Word: "copy-only", Role: Uses},
		Task:      {Word: "task", Role: Uses, Args: []string{"LABEL", "PART"}},
		Bind:      {Word: "bind", Args: []string{"LABEL", "BUFFERS"}},
		Infer:     {Word: "infer", Args: []string{"LABEL", "BUFFERS"}, Simpler: Bind},
		BindFault: {Word: "bind-fault", Args: []string{"LABEL", "BUFFERS", "NTH"}, Simpler: Bind},
		BadTensor: {Word: "bad-tensor", Role: Uses, Args: []string{"HOW"}},
		BadTask:   {Word: "bad-task", Role: Uses, Args: []string{"HOW"}},
		BadBind:   {Word: "bad-bind", Role: Uses, Args: []string{"HOW", "BUFFERS"}},
	})
}

package isolate

import (
	"testing"
)

func TestParseCrash(t *testing.T) {
	const (
		frames = "main.free(0x1)\n\t/x/main.go:7 +0x1"
		stacks = "\n\ngoroutine 0 gp=0x1 m=0 [idle]:\nruntime.mcall()\n\t/go/asm.s:1\n\n" +
			"goroutine 7 gp=0x2 m=0 [running]:\nruntime.throw()\n\t/go/panic.go:1\n" + frames + " fp=0x1 sp=0x2 pc=0x3\n\ngoroutine 1 [select]:\nmain.main()\n"
	)
	for output, want := range map[string]crash{
		"":                    {cause: "the process ended"},
		"1\n2\n3\n4\n5\n":     {cause: "the process ended", lastOutput: "2\n3\n4\n5"},
		"panic: only words\n": {cause: "the process ended", lastOutput: "panic: only words"},

		"panic: only words\nno newlinefatal error: concurrent map writes" + stacks: {cause: "fatal error: concurrent map writes", lastOutput: "panic: only words\nno newline", stack: frames},

		"fatal error: fault\n[signal SIGSEGV: segmentation violation code=0x2 addr=0x1 pc=0x2]" + stacks: {cause: "fatal error: fault", stack: frames},

		"SIGSEGV: segmentation violation\nPC=0x7f10 m=3 sigcode=1 addr=0x8" + stacks: {cause: "SIGSEGV: segmentation violation at address 0x8", stack: frames, pc: 0x7f10},

		"free(): invalid pointer\nSIGABRT: abort\nPC=0x7f20 m=3 sigcode=6" + stacks: {cause: "SIGABRT: abort", lastOutput: "free(): invalid pointer", stack: frames, pc: 0x7f20},
	} {
		if got := parseCrash(output, "ended"); got != want {
			t.Errorf("%q:\ngot  %+v\nwant %+v", output, got, want)
		}
	}
}

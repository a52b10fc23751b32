package trace

import (
	"strings"
	"testing"
)

var mtraceSamples = []sample{
	{
		name: "mtrace",
		text: `= Start
@ ./a:(_Znwm+1c)[0x15dbc8c] + 0x1000 0x10
@ ./my dir - old/a:[0x12f0] + 0x2000 0
@ [0x4005c1] < 0x1000
@ [0x4005c1] > 0x3000 0x64
+ 0x1000 0x8
@ ./a:[0x1300] - 0x3000
= End
`,
		want: "cpu 3/1/1 peak 108: +0:16 +1:0 ~0:100 +2:8 -0",
	},
	{
		name: "refusals", text: "+ 0x10 0x8\n+ (nil) 0xffffffffffffffff\n! 0x10 0x1000000000000000\n! (nil) 0x5\n- (nil)\n- 0x10\n",
		want: "cpu 1/1/0 failed 3 peak 8: +0:8 -0",
	},
	{name: "an old realloc to 0", text: "+ 0x10 0x8\n! 0x10 0\n", want: "cpu 1/1/0 peak 8: +0:8 -0"},
	{name: "realloc releases first", text: "+ 0x10 0x8\n< 0x10\n> 0x10 0x9\n", want: "cpu 1/0/1 peak 9: +0:8 ~0:9"},
	{name: "blocks from before", text: "- 0x10\n< 0x20\n> 0x30 0x4\n- 0x30\n", want: "cpu 0/2/1 unmatched 1/1 peak 4: +0:4 -0"},
	{
		name: "other lines", text: "my run\n= Start\n- loading\n+ 0x10 0x8\n< 0x10\n@ home\n> 0x20 0x9\n", want: "cpu 1/0/1 peak 9: +0:8 ~0:9",
		warnings: []string{`line 1: skipped "my run", which is no part of the trace (and 2 more like it)`},
	},
	{
		name: "an address twice", text: "+ 0x10 0x8\n+ 0x20 0x1\n+ 0x10 0x4\n< 0x20\n> 0x10 0x2\n", want: "cpu 3/0/1 peak 9: +0:8 +1:1 -0 +0:4 -0 ~1:2",
		warnings: []string{"line 3: 0x10 is handed out again"},
	},
	{
		name: "two recordings", text: "= Start\n+ 0x10 0x8\n= End\n= Start\n+ 0x10 0x4\n",
		want: "cpu (recording 1) 1/0/0 peak 8: +0:8 | cpu (recording 2) 1/0/0 peak 4: +0:4", warnings: []string{"line 4: another recording"},
	},
	{name: "behind other output", text: "= Start\nwait...@ a:[0x1] + 0x10 0x8\n", want: "cpu 1/0/0 peak 8: +0:8", warnings: []string{`line 2: skipped "wait..."`}},
	{name: "cut in the caller", text: "+ 0x10 0x8\n@ ./a:[0", want: "cpu 1/0/0 peak 8: +0:8", warnings: []string{"line 2: the last line is cut off"}},
	{name: "cut in a free", text: "+ 0x10 0x8\n- 0x1", want: "cpu 1/0/0 peak 8: +0:8", warnings: []string{"line 2: the last line is cut off"}},
	{name: "perhaps cut", text: "+ 0x10 0x8\n- 0x10", want: "cpu 1/1/0 peak 8: +0:8 -0", warnings: []string{"line 2: the last line has no line end"}},
	{name: "cut in a realloc", text: "+ 0x10 0x8\n< 0x10\n", want: "cpu 1/0/0 peak 8: +0:8", warnings: []string{"inside the realloc of line 2"}},
	{name: "starts in a realloc", text: "> 0x10 0x8\n", want: "cpu 0/0/1 unmatched 0/1 peak 8: +0:8", warnings: []string{"starts inside a realloc"}},
	{name: "no >", text: "< 0x10\n- 0x20\n", err: "line 2: the realloc of line 1 has a < and no >"},
	{name: "no <", text: "- 0x20\n> 0x10 0x8\n", err: "line 2: a > has no <"},
	{name: "no size", text: "= Start\n@ a:[0x1] + 0x10\n", err: "line 2"},
	{name: "decimal size", text: "= Start\n+ 0x10 10\n", err: "the size is not 0x"},
	{name: "bad digit", text: "= Start\n- 0x1g\n", err: "the address is not 0x"},
	{name: "65 bits", text: "= Start\n+ 0x10 0x10000000000000000\n", err: "the size is not"},
	{name: "sum of 65 bits", text: "+ 0x10 0xffffffffffffffff\n+ 0x20 0x1\n", err: "line 2: the live blocks add up"},
	{name: "torn", text: "= Start\n@ a:[0x1] + 0x5@ a:[0x2] - 0x10\n", err: "two records run together"},
	{name: "no records", text: "= Start\n= End\n", err: "no allocations"},
}

func TestMtrace(t *testing.T) { checkSamples(t, mtraceSamples) }

// tagged puts valgrind's tag of process 7 before each line.
func tagged(lines ...string) string { return "--7-- " + strings.Join(lines, "\n--7-- ") + "\n" }

var valgrindSamples = []sample{
	{
		name: "valgrind",
		text: "==7== Memcheck, a memory error detector\n==7== Command: ./a\n==7== \n" + tagged(
			"calloc(3,7) = 0x4D60", "realloc(0x4D60,100) = 0x4E00", "realloc(0x0,12)malloc(12) = 0x4F00", "free(0x0)",
			"malloc_usable_size(0x4F00) = 12", "mallinfo()", "realloc(0x4E00,0)free(0x4E00)", " = 0", "free(0x4F00)",
		) + "==7== HEAP SUMMARY:\n",
		want: "cpu 2/2/1 peak 112: +0:21 ~0:100 +1:12 -0 -1",
	},
	{
		name: "C++",
		text: tagged("_Znwm(4) = 0x10", "_ZdlPvm(0x10)", "_ZnamRKSt9nothrow_t(5) = 0x10", "_ZdaPv(0x10)", "__builtin_vec_new(6) = 0x10",
			"__builtin_vec_delete(0x10)", "_ZnwmSt11align_val_t(size 128, al 64) = 0x40", "_ZdlPvmSt11align_val_t(0x40)"),
		want: "cpu 4/4/0 peak 128: +0:4 -0 +0:5 -0 +0:6 -0 +0:128@64 -0",
	},
	{
		name: "alignments",
		text: tagged("memalign(al 24, size 10) = 0x20", "memalign(al 0, size 1) = 0x30", "posix_memalign(al 64, size 2) = 0x40", "aligned_alloc(al 128, size 3) = 0x80"),
		want: "cpu 4/0/0 peak 16: +0:10@32 +1:1 +2:2@64 +3:3@128",
	},
	{
		name: "no address logged", text: tagged("aligned_alloc(al 64, size 64)malloc(1) = 0x10", "free(0x40)"),
		want: "cpu 1/1/0 unmatched 1/0 peak 1: +0:1", warnings: []string{"line 1: this version of valgrind logs no address for aligned_alloc"},
	},
	{
		name: "newer realloc",
		text: tagged("realloc(0x0,5) = 0x10", "reallocarray(0x10,3,4) = 0x20", " = 0x20", "realloc(0x20,0) = 0x0", "realloc(0x0,0) = 0x0"),
		want: "cpu 1/1/1 peak 12: +0:5 ~0:12 -0",
	},
	{
		name: "refusals",
		text: tagged("malloc(8) = 0x10", "realloc(0x10,1152921504606846976) = 0x0",
			"calloc(1099511627776,1099511627776)malloc(18446744073709551615)Argument 'size' of function malloc has a fishy value: -1") +
			"==7==    at 0x48417B4: malloc (in vgpreload_memcheck.so)\n" + tagged(" = 0x0", "malloc_usable_size(0x0)free(0x10)"),
		want: "cpu 1/1/0 failed 3 peak 8: +0:8 -0",
	},
	{
		name: "arguments without labels",
		text: tagged("posix_memalign(0x1FF0, 32, 7) = 0x20", "memalign(64, 8) = 0x40", "aligned_alloc(128, 256) = 0x80", "_ZnamSt11align_val_t(9, 256) = 0x100",
			"_ZdaPvmSt11align_val_t(0x100, 9, 256)", "free_aligned_sized(0x80, 256, 128)", "free_sized(0x40, 8)", "posix_memalign(0x1FF0, 3, 8) = 0"),
		want: "cpu 4/3/0 failed 1 peak 280: +0:7@32 +1:8@64 +2:256@128 +3:9@256 -3 -2 -1",
	},
	{name: "a result on the next line", text: tagged("posix_memalign(al 32, size 7)", " = 0x20"), want: "cpu 1/0/0 peak 7: +0:7@32"},
	{
		name: "reports that begin with a function",
		text: tagged("malloc(1) = 0x10", "realloc(0x10,0)realloc() with size 0") + "==7==    at 0x48: realloc\n" + tagged(" = 0x0", "malloc(2) = 0x20",
			"reallocarray(0x20,0,5)reallocarray() with size 0", " = 0x0", " = 0x0", "malloc_usable_size(0x0)posix_memalign() invalid size value: 0"),
		want: "cpu 2/2/0 peak 2: +0:1 -0 +0:2 -0",
	},
	{
		name: "new with a bad alignment", text: tagged("_ZnwmSt11align_val_tRKSt9nothrow_t(5, 3)malloc(4) = 0x10") + "**7** new/new[] failed\n",
		want: "cpu 1/0/0 failed 1 peak 4: +0:4",
	},
	{
		name: "a repeated result is not another thread's",
		text: tagged("malloc(1)reallocarray(0x0,2,3) = 0x20", " = 0x20", "reallocarray(0x20,1099511627776,1099511627776) = 0", " = 0x10"),
		want: "cpu 2/0/0 failed 1 peak 7: +0:6 +1:1",
	},
	{
		name: "a thread inside posix_memalign", text: tagged("posix_memalign(0x1FF0, 32, 1) = 0x20", "posix_memalign(0x1FF0, 32, 2)malloc(3) = 0x30", " = 0x40"),
		want: "cpu 3/0/0 peak 6: +0:1@32 +1:3 +2:2@32",
	},
	{name: "no arguments", text: tagged("malloc() = 0x10"), err: "too few arguments"},
	{name: "many arguments", text: tagged("malloc(1, 2) = 0x10"), err: "too many arguments"},
	{name: "threads", text: tagged("malloc(1)malloc(2) = 0x20", " = 0x10", "free(0x10)"), want: "cpu 2/1/0 peak 3: +0:2 +1:1 -1"},
	{name: "time stamps", text: "--00:00:00:00.717 7-- malloc(1) = 0x10\n--00:00:00:01.002 7-- free(0x10)\n", want: "cpu 1/1/0 peak 1: +0:1 -0"},
	{name: "verbose", text: tagged("Reading syms from a", "REDIR: 0x49 (libc.so.6:malloc) redirected to 0x48 (malloc)", "malloc(1) = 0x10"), want: "cpu 1/0/0 peak 1: +0:1"},
	{
		name: "the program's output", text: "free(0x10)\nwait...--7-- malloc(1)done\n = 0x10\n", want: "cpu 1/0/0 peak 1: +0:1",
		warnings: []string{`line 1: skipped "free(0x10)"`},
	},
	{
		name: "fork and exec", text: "--7-- malloc(1) = 0x10\n--8-- free(0x10)\n==8== Command: b\n--8-- malloc(2) = 0x10\n--7-- free(0x10)\n",
		want: "cpu (pid 7) 1/1/0 peak 1: +0:1 -0 | cpu (pid 8) 0/1/0 unmatched 1/0 peak 0: | cpu (pid 8, program 2) 1/0/0 peak 2: +0:2",
	},
	{
		name: "processes in one line", text: "--7-- malloc(1)--8-- malloc(2) = 0x20\n = 0x10\n",
		want: "cpu (pid 7) 1/0/0 peak 1: +0:1 | cpu (pid 8) 1/0/0 peak 2: +0:2", warnings: []string{"line 1: processes wrote into one line"},
	},
	{name: "unknown function", text: tagged("malloc(1) = 0x10", "halloc(4) = 0x20"), want: "cpu 1/0/0 peak 1: +0:1", warnings: []string{"line 2: skipped a call of halloc"}},
	{name: "stray result", text: tagged("malloc(1) = 0x10", " = 0x20"), want: "cpu 1/0/0 peak 1: +0:1", warnings: []string{"line 2: skipped a result"}},
	{name: "cut in a call", text: tagged("malloc(1) = 0x10") + "--7-- free(0x1", want: "cpu 1/0/0 peak 1: +0:1", warnings: []string{"line 2: the last line is cut off"}},
	{name: "cut after a call", text: tagged("malloc(1) = 0x10") + "--7-- malloc(2)", want: "cpu 1/0/0 peak 1: +0:1", warnings: []string{"line 2: malloc has no result"}},
	{name: "bad argument", text: tagged("malloc(1x) = 0x10"), err: `line 1: "malloc(1x) = 0x10": the argument "1x"`},
	{name: "few arguments", text: tagged("calloc(1) = 0x10"), err: "too few arguments"},
	{name: "bad result", text: tagged("malloc(1) = 0xZ"), err: "not an address"},
	{name: "not traced", text: "==7== Memcheck, a memory error detector\n", err: "--trace-malloc=yes"},
}

func TestValgrind(t *testing.T) { checkSamples(t, valgrindSamples) }

package nightly

import (
	"testing"

	"github.com/allocheck/allocheck/internal/fuzzers"
)

func TestWhatIsOneBug(t *testing.T) {
	scripted := func(target, steps, message string) failure {
		f := failure{Target: target, Rule: "overlap", Text: "allocheck 1\n" + steps + "\n# overlap: " + message + "\n"}
		f.Cause = causeOfScript(&f, "overlap-00000000.ops", "")
		return f
	}
	logged := func(test, log string) failure {
		return failureOfLog(new(fuzzers.Package), source{test: test, output: log})
	}
	panicked := func(test, message, place string) failure {
		return logged(test, "panic: "+message+"\n\ngoroutine 7 [running]:\npanic({0x1, 0x2})\n\t/go/panic.go:860 +0x13a\nm.f(0x3)\n\t/m/"+place+" +0x26\n")
	}
	heap := scripted("Heap", "a = alloc 1 # at 0\nb = alloc 8", "b at 0xc010 runs into a by 8 bytes")
	for name, c := range map[string]struct {
		a, b  failure
		other string // the package of b, if not that of a
		want  int
	}{
		"one script, two functions": {a: heap, b: scripted("Rapid", "a = alloc 1 # at 4\nb = alloc 8", "b at 0xc888 runs into a by 8 bytes"), want: 1},
		"shrunk in two ways":        {a: heap, b: scripted("Heap", "c = alloc 4,096", "c at 0xc010 runs into a1 by 1,024 bytes"), want: 1},
		"two last steps":            {a: heap, b: scripted("Heap", "a = alloc 1\nrealloc a 8", "b at 0xc010 runs into a by 8 bytes"), want: 2},
		"two last steps of a group": {a: scripted("Heap", "2: b = alloc 8", "b"), b: scripted("Heap", "2: realloc b 8", "b"), want: 2},
		"two messages":              {a: heap, b: scripted("Heap", "b = alloc 8", "b is the same block as a"), want: 2},
		"two scripts and functions": {a: heap, b: scripted("Arena", "a = alloc 2\nb = alloc 8", "b at 0xc010 runs into a by 8 bytes"), want: 2},
		"two packages":              {a: heap, b: heap, other: "q", want: 2},
		"one panic":                 {a: panicked("FuzzA", "index 3", "a.go:5"), b: panicked("FuzzA", "index 14 [recovered]", "a.go:5"), want: 1},
		"one panic, two functions":  {a: panicked("FuzzA", "index 3", "a.go:5"), b: panicked("TestB", "index 3", "a.go:5"), want: 1},
		"two panics":                {a: panicked("FuzzA", "index 3", "a.go:5"), b: panicked("FuzzA", "index 3", "a.go:6"), want: 2},
		"two assertions":            {a: logged("FuzzA", "  a_test.go:5: bad"), b: logged("FuzzA", "  a_test.go:9: bad"), want: 2},
		"two silent tests":          {a: logged("TestA", ""), b: logged("TestB", ""), want: 2},
	} {
		r := report{Results: []result{{Failures: []failure{c.a}}, {Package: c.other, Failures: []failure{c.b}}}}
		if got := len(r.groups()); got != c.want {
			t.Errorf("%s: %d groups of %q and %q", name, got, c.a.Cause, c.b.Cause)
		}
	}
}

func TestTargets(t *testing.T) {
	p := &fuzzers.Package{Native: []string{"FuzzMyHeap"}}
	for test, want := range map[string]string{
		"FuzzMyHeap": "MyHeap", "TestRapid/my/heap": "MyHeap", "TestA/small": "A/small", "Test_b/größe": "b/größe", "Fuzz": "Fuzz", "Test/a": "Test/a", "gopter": "gopter",
	} {
		if got := targetOf(p, source{test: test}); got != want {
			t.Errorf("%s has the target %s", test, got)
		}
	}
}

package props_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/internal/base/racebuild"
	"github.com/allocheck/allocheck/props"
)

func harmless([]uint64) error { return nil }

func errorIf(wrong bool) error {
	if wrong {
		return errors.New("wrong")
	}
	return nil
}

func fixedMachine(commands ...props.Command) props.Target {
	return props.ForMachine(func(int) (props.Machine, error) { return props.Machine{Commands: commands}, nil })
}

// wrongWhen has a command x, which fails when wrong holds for its arguments, beside one that does nothing.
func wrongWhen(wrong func(capacity uint64, args []uint64) bool, args ...props.Arg) props.Target {
	return props.ForMachine(func(capacity int) (props.Machine, error) {
		return props.Machine{Commands: []props.Command{
			{Name: "other", Args: []props.Arg{props.Key()}, Run: harmless},
			{Name: "x", Args: args, Run: func(args []uint64) error { return errorIf(wrong(uint64(capacity), args)) }},
		}}, nil
	})
}

func scriptOf(lines string) string {
	return "allocheck 1\n" + strings.ReplaceAll(lines, "; ", "\n") + "\n"
}

func findFailure(t *testing.T, target props.Target, opts ...props.Option) *props.Failure {
	t.Helper()
	r, err := props.Run(t.Context(), target, append([]props.Option{props.Seed(1), props.MaxOps(2_000_000), props.ShrinkBudget(racebuild.Patience)}, opts...)...)
	if err != nil || r.Failure == nil {
		t.Fatalf("want a failure, got %v, %v", r, err)
	}
	return r.Failure
}

func TestEveryArgumentOfACommandIsAimedAndShrunk(t *testing.T) {
	const top = math.MaxUint64
	key := props.Key()
	for want, target := range map[string]props.Target{
		"capacity 1; command x": wrongWhen(func(uint64, []uint64) bool { return true }),
		"capacity 1; command x 1000000000000000003 77 5": wrongWhen(func(uint64, []uint64) bool { return true },
			props.Between(1e18+3, top), props.Between(77, 99), props.Between(5, 5)),
		"capacity 1; command x 0 18446744073709551614 9": wrongWhen(func(_ uint64, a []uint64) bool { return a[1] == top-1 && a[2] == 9 },
			key, props.Between(0, top), props.Between(9, 1e6)),
		"capacity 1; command x 0 0 737": wrongWhen(func(_ uint64, a []uint64) bool { return a[2] == 737 }, key, props.Size(0), props.Between(0, 1000)),
		"capacity 1; command x 7":       wrongWhen(func(_ uint64, a []uint64) bool { return a[0] >= 7 }, key),
		"capacity 101; command x 0 102": wrongWhen(func(c uint64, a []uint64) bool { return c > 100 && a[1] == c+1 }, key, props.Size(1<<20)),
		"capacity 1; command x 1000000000001 1000000000001": wrongWhen(func(_ uint64, a []uint64) bool { return a[0] == a[1] && a[0] > 1e12 && a[0] < 1e14 },
			props.Between(1e9, 1e15), props.Between(1e9, 1e15)),
		"capacity 1; set-arg x 4 5001; command x 0 0 0": wrongWhen(func(_ uint64, a []uint64) bool { return a[4] > 5000 && a[5] == 3 },
			key, key, key, props.Between(10, 1e6), props.Size(1<<30), props.Between(3, 9)),
	} {
		if f := findFailure(t, target); f.Rule != props.RuleCommand || f.Script != scriptOf(want) {
			t.Errorf("want %s, got\n%v", want, f)
		}
	}
}

func TestACommandGetsOnlyNumbersInRange(t *testing.T) {
	ranges := [][2]uint64{{3, 1000}, {math.MaxUint64 - 20, math.MaxUint64}, {5000, 1 << 40}, {7, 8}, {100, 200}}
	var args []props.Arg
	for _, r := range ranges {
		args = append(args, props.Between(r[0], r[1]))
	}
	target := wrongWhen(func(_ uint64, got []uint64) bool {
		defer clear(got) // the slice is the command's own
		return !slices.EqualFunc(got, ranges, func(n uint64, r [2]uint64) bool { return r[0] <= n && n <= r[1] })
	}, args...)
	props.Check(t, target, props.Seed(1), props.MaxOps(20_000))
	props.Check(t, target, props.Exhaustive(2))

	for _, stale := range []string{
		"command x 2 0xffffffffffffffff 5000", "command x 3 0 5000", "command x 3", "command gone",
		"set-arg x 3 9", "set-arg x 2 5000", "set-arg x 5 0", "set-arg other 3 0",
	} {
		r, err := props.Replay(t.Context(), target, scriptOf(stale))
		if err != nil || r.Failure != nil || r.Ops != 1 || !strings.Contains(r.Unexercised[0], ", which the ") {
			t.Errorf("%s should be skipped, and named as stale: %v, %v", stale, r, err)
		}
	}
}

func TestACountOfOneKeyPassesEightBits(t *testing.T) {
	target := props.ForMachine(func(int) (props.Machine, error) {
		counts := map[uint64]int{}
		add := func(n int, live bool) func([]uint64) error {
			return func(args []uint64) error {
				if counts[args[0]] > 0 != live {
					return props.ErrSkip
				}
				counts[args[0]] += n
				return errorIf(n < 0 && counts[args[0]] > math.MaxUint8)
			}
		}
		key := []props.Arg{props.Key()}
		return props.Machine{Commands: []props.Command{
			{Name: "new", Args: key, Run: add(1, false)}, {Name: "retain", Args: key, Run: add(1, true)}, {Name: "release", Args: key, Run: add(-1, true)},
		}}, nil
	})
	if f := findFailure(t, target, props.ShrinkBudget(0)); strings.Count(f.Script, "retain") < 256 {
		t.Error(f)
	}
}

func TestValidateRunsBetweenCommandsAndAtTheEnd(t *testing.T) {
	var closes, opens int
	brokenAt := func(broken func(calls int) bool) props.Target {
		return props.ForMachine(func(int) (props.Machine, error) {
			calls := 0
			opens++
			return props.Machine{
				Commands: []props.Command{{Name: "x", Run: func([]uint64) error { calls++; return nil }}},
				Validate: func() error { return errorIf(broken(calls)) },
				Close:    func() error { closes++; return nil },
			}, nil
		})
	}
	f := findFailure(t, brokenAt(func(calls int) bool { return calls == 40 }), props.ShrinkBudget(0))
	if f.Rule != props.RuleValidate || strings.Count(f.Script, "command x") != 40 {
		t.Error(f)
	}
	r, err := props.Replay(t.Context(), brokenAt(func(calls int) bool { return calls > 0 }), scriptOf("validate; command x"))
	if err != nil || r.Failure == nil || r.Failure.Script != scriptOf("capacity 4096; validate; command x; validate") {
		t.Error(r, err)
	}
	if closes != opens {
		t.Errorf("%d instances were opened, and %d closed", opens, closes)
	}
}

func TestSkippedCommands(t *testing.T) {
	never := props.Command{Name: "never", Run: func([]uint64) error { return fmt.Errorf("not now: %w", props.ErrSkip) }}
	r, err := props.Run(t.Context(), fixedMachine(never, props.Command{Name: "x", Run: harmless}), props.Seed(1), props.MaxOps(1000))
	if err != nil || r.Failure != nil || !slices.Equal(r.Unexercised, []string{`the command "never"`}) || r.Steps["command x"] == 0 {
		t.Error(r, err)
	}
	for _, opt := range []props.Option{props.MaxOps(1000), props.Exhaustive(2)} {
		if _, err := props.Run(t.Context(), fixedMachine(never), props.Seed(1), opt); err == nil || !strings.Contains(err.Error(), "every command returned ErrSkip") {
			t.Errorf("a machine that only skips gives %v", err)
		}
	}
	wrong := props.Command{Name: "x", Run: func([]uint64) error { return errorIf(true) }}
	r, err = props.Replay(t.Context(), fixedMachine(never, wrong), scriptOf("capacity 1; command never; command X"))
	if err != nil || r.Failure == nil || r.Failure.Script != scriptOf("capacity 1; command X") {
		t.Error(r, err)
	}
}

func TestAnyNameSurvivesAScript(t *testing.T) {
	for _, name := range []string{"two words", `"`, "a\nb", "# not a comment", "=", "4", "KiB", "é\x00\xff", "%d`", "validate"} {
		target := fixedMachine(props.Command{Name: name, Args: []props.Arg{props.Between(4, 9)}, Run: func([]uint64) error { return errorIf(true) }})
		f := findFailure(t, target)
		r, err := props.Replay(t.Context(), target, f.Script)
		if err != nil || r.Failure == nil || r.Failure.Script != f.Script || !strings.Contains(f.Code, fmt.Sprintf("command(%q, 4)", name)) {
			t.Errorf("%q: %v, %v\n%s", name, r, err, f.Code)
		}
	}
}

func TestTheOrderOfCommandsDoesNotMatter(t *testing.T) {
	commands := []props.Command{{Name: "a", Run: harmless}, {Name: "b", Args: []props.Arg{props.Key()}, Run: harmless}}
	turning := props.ForMachine(func(int) (props.Machine, error) {
		slices.Reverse(commands)
		return props.Machine{Commands: commands}, nil
	})
	var counts []string
	for _, target := range []props.Target{fixedMachine(slices.Clone(commands)...), turning} {
		r, err := props.Run(t.Context(), target, props.Seed(1), props.MaxOps(1000))
		if err != nil {
			t.Fatal(err)
		}
		counts = append(counts, fmt.Sprint(r.Steps))
	}
	if counts[0] != counts[1] {
		t.Error(counts)
	}
}

func TestCodeHasTheLaterArguments(t *testing.T) {
	key := props.Key()
	target := wrongWhen(func(_ uint64, a []uint64) bool { return a[4] == 6 }, key, key, key, props.Between(10, 20), key)
	r, err := props.Replay(t.Context(), target, scriptOf("set-arg x 4 6; command x 1 2 3"))
	if err != nil || r.Failure == nil {
		t.Fatal(r, err)
	}
	if f := r.Failure; f.Message != "x(1, 2, 3, 10, 6): wrong" || !strings.Contains(f.Code, `command("x", 1, 2, 3, 0, 6)`) || !strings.Contains(f.Code, "arg.Min()") {
		t.Errorf("%v\n%s", f, f.Code)
	}
}

func TestAMachineThatMakesNoSense(t *testing.T) {
	x := props.Command{Name: "x", Run: harmless}
	with := func(args ...props.Arg) props.Command { return props.Command{Name: "y", Args: args, Run: harmless} }
	changing := func(first, later []props.Command) props.Target {
		return props.ForMachine(func(int) (props.Machine, error) {
			defer func() { first = later }()
			return props.Machine{Commands: first}, nil
		})
	}
	type list = []props.Command
	for want, target := range map[string]props.Target{
		"the open function is nil":                                               props.ForMachine(nil),
		"it gets 1 to 4096): wrong":                                              props.ForMachine(func(int) (props.Machine, error) { return props.Machine{}, errorIf(true) }),
		"Machine.Commands is empty":                                              fixedMachine(),
		"Machine.Commands has 121 commands":                                      fixedMachine(slices.Repeat(list{x}, 121)...),
		"Machine.Commands[1].Name is empty":                                      fixedMachine(x, props.Command{Run: harmless}),
		"Machine.Commands[0].Name has 1001 bytes":                                fixedMachine(props.Command{Name: strings.Repeat("x", 1001), Run: harmless}),
		`Machine.Commands[1].Name repeats "X"`:                                   fixedMachine(x, props.Command{Name: "X", Run: harmless}),
		"Machine.Commands[0].Run is nil":                                         fixedMachine(props.Command{Name: "x"}),
		"Commands[0].Args[1] is the zero Arg":                                    fixedMachine(with(props.Key(), props.Arg{})),
		"Commands[0].Args[0] is Between(2, 1)":                                   fixedMachine(with(props.Between(2, 1))),
		`Commands[1].Name is "y", which an earlier`:                              changing(list{x}, list{x, with()}),
		`Machine.Commands lacks "y"`:                                             changing(list{x, with()}, list{x}),
		"Commands[0].Args is [Size(2)], and from an earlier open it was [Key()]": changing(list{with(props.Key())}, list{with(props.Size(2))}),
	} {
		if _, err := props.Run(t.Context(), target, props.Seed(1), props.MaxOps(1000)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

// Package bridge is what the engines from outside share: rapid, gopter and the fuzzers. A Checker
// runs their loops, and turns a violation into the same shrunk script and account as any other.
package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"time"

	"github.com/allocheck/allocheck/internal/generate/loops"
	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/report"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
)

// A Checker runs one target for one engine, a run at a time.
type Checker struct {
	Spec   *machine.Spec
	Config search.Config

	target    machine.Target
	runner    *run.Runner
	tally     run.Tally
	announced int64 // see announceIgnored
}

// NewChecker checks a target's description and options. defaults gives the StepTimeout and
// ShrinkBudget where no option does, and the Bubble.
func NewChecker[O handle.AnyOption](target machine.Target, opts []O, defaults search.Config) (*Checker, error) {
	s, err := handle.Apply(opts)
	if err != nil {
		return nil, err
	}
	if s.Isolate || s.Interleaved || s.Preemptions > 0 || s.Exhaustive > 0 || s.Trace != nil {
		return nil, errors.New("the options Isolate, Interleave, Exhaustive and Trace work only with the default engine, as in props.Check")
	}
	s.StepTimeout = cmp.Or(s.StepTimeout, defaults.StepTimeout)
	s.ShrinkBudget = cmp.Or(s.ShrinkBudget, defaults.ShrinkBudget, search.DefaultShrinkBudget)
	s.Bubble = defaults.Bubble
	c := &Checker{Config: s.Config, target: target}
	if c.runner, err = run.NewRunner(c.target, c.Config.Run()); err != nil {
		return nil, err
	}
	c.Spec = c.runner.Spec()
	return c, nil
}

// Play makes one run. Its error is for a faulty description or environment.
func (c *Checker) Play(ctx context.Context, p script.Params, player *loops.Player, o run.Options) (run.Result, error) {
	player.MaxOps, o.Teardown = c.Config.MaxOps, c.tally.Teardown
	r, err := c.runner.Play(ctx, p, player, o)
	c.tally.Add(c.Spec, &r.Tally)
	return r, err
}

// Verbs opens an instance to see which steps it has. There are none if opening it breaks a rule, which
// the run that follows will report.
func (c *Checker) Verbs(ctx context.Context, p script.Params) ([]machine.Verb, error) {
	r, err := c.runner.Play(ctx, p, machine.StepSource(nil), run.Options{Explain: true})
	return r.Verbs, err
}

// Ignored says how often the runs so far have broken the ignored rules, or returns "" if never.
func (c *Checker) Ignored() string {
	return report.Ignored(&search.Report{Tally: c.tally, Reach: c.tally.Reach(c.Spec)})
}

// announceIgnored is for engines that have neither a log for a pass nor an end. It prints the counts
// when an ignored rule is first broken, and again whenever they have grown tenfold.
func (c *Checker) announceIgnored() {
	var broken int64
	for _, rule := range c.Config.Ignore {
		broken += c.tally.Ignored[rule.Index()]
	}
	if broken > 0 && broken >= 10*c.announced {
		c.announced = broken
		fmt.Fprintln(os.Stderr, "allocheck: so far", c.Ignored())
	}
}

// CheckGranted returns an error once so many runs have checked nothing that it cannot be chance.
func (c *Checker) CheckGranted() error {
	const enoughRuns, enoughSteps = 200, 1000
	t := &c.tally
	if t.Granted() || t.Runs < enoughRuns || t.Ops+t.Skipped < enoughSteps {
		return nil
	}
	return errors.New("nothing was ever granted, so nothing was checked: " + c.Spec.WhyUngranted())
}

// A Verdict is a failure, shrunk, saved and put into words.
type Verdict struct {
	*search.Failure
	Account string
}

// Repeatable reports whether the failure is fit to be run again and again: it repeats, and it does not
// do harm each time.
func (v *Verdict) Repeatable() bool {
	return !Harms(&v.Violation) && report.ReplayWarning(v.Failure) == ""
}

// Harms reports whether each repetition of a violation costs a timeout and a goroutine, or prints the
// message of a t.Fatal again.
func Harms(v *machine.Violation) bool {
	return v.Rule == machine.RuleHang || v.EndedTest == machine.TestFailed
}

// Given returns the steps of an explained run, without its teardown.
func Given(r run.Result) script.Script {
	return script.Script{Params: r.Script.Params, Steps: r.Script.Steps[:r.Given]}.Renumbered()
}

// Shrink shrinks a run that broke a rule. Even with an error, there is a failure.
func (c *Checker) Shrink(ctx context.Context, r run.Result) (*search.Failure, error) {
	return search.Reduce(ctx, c.target, c.Config, search.Finding{Result: r})
}

// ShrinkAndSave shrinks a run that broke a rule, and saves it among the scripts of the named test.
func (c *Checker) ShrinkAndSave(ctx context.Context, r run.Result, test, finder string) *Verdict {
	origin := []string{"found by " + finder}
	saver, config := report.SaverOf(test), c.Config
	config.Found = saver.Found
	f, err := search.Reduce(ctx, c.target, config, search.Finding{Result: r})
	if err != nil {
		origin = append(origin, "while shrinking: "+err.Error())
	}
	return &Verdict{Failure: f, Account: saver.SaveAndDescribe(f, origin...)}
}

// Saved reads the scripts saved by the named test, and returns them with their paths.
func Saved(test string) (scripts []script.Script, paths []string, err error) {
	if paths, err = report.Saved(report.TestDir(test)); err != nil {
		return nil, nil, err
	}
	for _, path := range paths {
		s, err := script.ParseFile(path)
		if err != nil {
			return nil, nil, err
		}
		scripts = append(scripts, s)
	}
	return scripts, paths, nil
}

// ReplaySaved returns the first of the named test's saved scripts that still fails, or nil. These
// engines have no log for a pass, so it names those that have gone stale on standard error.
func (c *Checker) ReplaySaved(ctx context.Context, test string) (*Verdict, error) {
	scripts, paths, err := Saved(test)
	for i, s := range scripts {
		r, err := search.Replay(ctx, c.target, c.Config, s, false)
		if err != nil {
			return nil, fmt.Errorf("replaying %s: %w", paths[i], err)
		}
		if r.Failure != nil {
			return &Verdict{Failure: r.Failure, Account: report.Failure(r.Failure, "replayed from "+paths[i])}, nil
		}
		if len(r.Stale) > 0 {
			fmt.Fprintln(os.Stderr, "allocheck:", report.StaleScript(paths[i], r.Stale))
		}
	}
	return nil, err
}

// ShrinkDeadline returns when an engine's own shrinking, begun now, should give up.
func (c *Checker) ShrinkDeadline() time.Time { return time.Now().Add(c.Config.ShrinkBudget) }

var testFunction = regexp.MustCompile(`^(?:.*/)?[^.]*\.((?:Test|Fuzz|Example)\w*)`)

// CallingTest names the nearest test or fuzz function on the stack, for engines that do not say
// which test they serve. Without one it returns otherwise.
func CallingTest(otherwise string) string {
	callers := make([]uintptr, 64)
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers)])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if match := testFunction.FindStringSubmatch(frame.Function); match != nil {
			return match[1]
		}
	}
	return otherwise
}

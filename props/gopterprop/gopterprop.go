// Package gopterprop checks a target with gopter's commands.
//
// gopter draws everything: the initial state is the constructor's arguments and a mix of steps and
// sizes, and each command is a step, which may repeat. A test case is several lists of commands,
// each on an instance of its own, so that gopter's default of a hundred cases goes a long way.
package gopterprop

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/leanovate/gopter"
	"github.com/leanovate/gopter/commands"

	"github.com/allocheck/allocheck/internal/bridge"
	"github.com/allocheck/allocheck/internal/generate/loops"
	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/search"
	"github.com/allocheck/allocheck/props"
)

const instancesPerCase = 12

// Property returns a property for gopter.Properties.
//
// gopter shrinks a failure's commands. They are then shrunk further to a script, whose account is
// the result's label. The script is saved under testdata/allocheck/NAME, where NAME is the test
// function that called Property, and is replayed first from then on.
//
// gopter's parameters choose the seed and the number of cases, so the options Seed, Budget and
// Parallel have no effect. MaxOps limits the steps of one case. Isolate, Interleave, Exhaustive and Trace are
// errors.
func Property(target props.Target, opts ...props.Option) gopter.Prop {
	checker, err := bridge.NewChecker(handle.Target(target).Unwrap(), opts, search.Config{})
	if err != nil {
		return func(*gopter.GenParameters) *gopter.PropResult { return faulty(err) }
	}
	p := &property{checker: checker, test: bridge.CallingTest("gopter")}
	return p.check
}

type property struct {
	checker *bridge.Checker
	test    string

	mu       sync.Mutex // one instance is open at a time, however many workers gopter has
	replayed bool
}

func faulty(err error) *gopter.PropResult {
	if errors.Is(err, run.ErrSkipped) { // the test is marked as skipped, and a proof ends its cases
		return &gopter.PropResult{Status: gopter.PropProof}
	}
	return &gopter.PropResult{Status: gopter.PropError, Error: fmt.Errorf("allocheck: %w", err)}
}

// check runs one case.
func (p *property) check(params *gopter.GenParameters) *gopter.PropResult {
	p.mu.Lock()
	defer p.mu.Unlock()
	ctx := context.Background()
	if !p.replayed {
		if saved, err := p.checker.ReplaySaved(ctx, p.test); err != nil {
			return faulty(err)
		} else if saved != nil {
			return gopter.NewPropResult(false, "\n"+saved.Account)
		}
		p.replayed = true
	}
	ops, most := int64(0), p.checker.Config.MaxOps
	for i := 0; i < instancesPerCase && (most == 0 || ops < most); i++ {
		l := &commandList{checker: p.checker}
		result := commands.Prop(l)(params)
		switch {
		case l.found != nil:
			verdict := p.checker.ShrinkAndSave(ctx, *l.found, p.test, "gopter")
			return gopter.NewPropResult(false, "\n"+verdict.Account).WithArgs(result.Args)
		case l.err != nil:
			return faulty(l.err)
		case !result.Success():
			return result
		}
		ops += l.ops
	}
	if err := p.checker.CheckGranted(); err != nil {
		return faulty(err)
	}
	return &gopter.PropResult{Status: gopter.PropTrue}
}

// A commandList is the commands.Commands of one list, and of its shrinking. gopter's
// NextState cannot see what a command returned, so the model lives with the instance, and the
// state is only the mix.
type commandList struct {
	checker *bridge.Checker
	state   *state

	ops      int64
	found    *run.Result // the last run that failed, which is the most shrunk
	err      error
	deadline time.Time // of shrinking
}

type state struct {
	plan    loops.Plan
	verbs   []machine.Verb
	actions []loops.Action
}

func (s *state) String() string { return fmt.Sprintf("%+v", s.plan) }

func draws(params *gopter.GenParameters) loops.Draws { return params.Rng.Intn }

// GenInitialState draws the state once. gopter asks for it again before every run, with the same
// seed, and to draw it takes an instance.
func (l *commandList) GenInitialState() gopter.Gen {
	return func(params *gopter.GenParameters) *gopter.GenResult {
		if l.state == nil {
			s := &state{plan: loops.DrawPlan(draws(params), l.checker.Spec)}
			if s.verbs, l.err = l.checker.Verbs(context.Background(), s.plan.Params); len(s.verbs) > 0 {
				s.actions = loops.DrawActions(draws(params), s.plan, s.verbs)
			}
			l.state = s
		}
		return gopter.NewGenResult(l.state, gopter.NoShrinker)
	}
}

func (l *commandList) InitialPreCondition(commands.State) bool { return true }

func (l *commandList) GenCommand(commands.State) gopter.Gen {
	return func(params *gopter.GenParameters) *gopter.GenResult {
		c := command{list: l}
		if actions := l.state.actions; len(actions) > 0 {
			c.loop = actions[params.Rng.Intn(len(actions))].Draw(draws(params))
		}
		return gopter.NewGenResult(c, l.shrink)
	}
}

// NewSystemUnderTest returns a *bridge.Session, which is nil once shrinking should stop: every
// list then passes.
func (l *commandList) NewSystemUnderTest(commands.State) commands.SystemUnderTest {
	if l.shouldStop() {
		return (*bridge.Session)(nil)
	}
	return l.checker.Open(context.Background(), l.state.plan)
}

func (l *commandList) shouldStop() bool {
	return l.err != nil || l.found != nil && (bridge.Harms(l.found.Violation) || time.Now().After(l.deadline))
}

// DestroySystemUnderTest tears the run down. A panic is the only way to tell gopter that this
// failed. It recovers, and shrinks as for any failure.
func (l *commandList) DestroySystemUnderTest(system commands.SystemUnderTest) {
	session := system.(*bridge.Session)
	if session == nil {
		return
	}
	known := session.Failed()
	r, err := session.End()
	if l.ops, l.err = l.ops+r.Tally.Ops, err; r.Violation == nil {
		return
	}
	if l.found == nil {
		l.deadline = l.checker.ShrinkDeadline()
	}
	if l.found = &r; !known {
		panic(r.Violation.String())
	}
}

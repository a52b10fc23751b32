package engine

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/allocheck/allocheck/internal/script"
)

// A Runner is the Executor that calls the target in this process.
type Runner struct {
	// Journal, if set, is told of every call.
	Journal Journal

	target Target
	spec   Spec
	config Config
	lane   *lane // kept from job to job for its buffers
	last   *lane // that of the last job, until Tidy
	stuck  bool  // an Abort has hung, so no more are tried
}

// How long the Close of a broken instance may take. After a panic it often waits for a lock for ever.
const abortTimeout = 500 * time.Millisecond

// NewRunner returns a runner. Of c it uses StepTimeout, Ignore and Bubble.
func NewRunner(t Target, c Config) (*Runner, error) {
	spec, err := Prepare(t, c)
	if err != nil {
		return nil, err
	}
	return &Runner{target: t, spec: spec, config: c}, nil
}

// Spec returns the target's Spec.
func (r *Runner) Spec() *Spec { return &r.spec }

// Restart reports false: a process cannot forget.
func (r *Runner) Restart() bool { return false }

// spareLogs holds the logs of closed runners, which a long run makes megabytes long.
var spareLogs = sync.Pool{New: func() any { return new([]script.Step) }}

// Close leaves the runner's buffers to another.
func (r *Runner) Close() error {
	if r.lane != nil {
		spareLogs.Put(new(r.lane.log.Steps))
		r.lane = nil
	}
	return nil
}

// Execute runs a job.
func (r *Runner) Execute(ctx context.Context, job Job) (Result, error) {
	defer r.Tidy()
	return r.Attempt(ctx, job)
}

// Attempt is Execute, but leaves an instance that has failed open until Tidy. Closing a broken
// target may kill the process, so a child reports its result in between.
func (r *Runner) Attempt(ctx context.Context, job Job) (Result, error) {
	result, err := r.attempt(ctx, job)
	// The shrinker, which sets Timeout, confirms its own hangs.
	if job.Timeout == 0 && r.heldUp(ctx, &result) && job.Batch == nil {
		result, err = r.attempt(ctx, job) // for the steps after that one
	}
	result.Overlook(r.config.Ignore)
	return result, err
}

// heldUp takes a second look at a hang. A step that came back just after its timeout may only have
// lost its processor for a while, so it counts only if it is slow again. If not, heldUp makes the
// result a pass and reports true.
func (r *Runner) heldUp(ctx context.Context, result *Result) bool {
	if v := result.Violation; v == nil || v.Rule != RuleHang || !r.last.revive(ctx) {
		return false
	}
	again, err := r.attempt(ctx, Job{Script: result.Script, Explain: true})
	if err == nil {
		again.Tally = result.Tally
		*result = again
	}
	return result.Violation == nil
}

func (r *Runner) attempt(ctx context.Context, job Job) (Result, error) {
	switch {
	case job.Batch != nil:
		return r.execute(ctx, job, func(l *lane) { l.sample(job.Batch) })
	case len(job.Moves) > 0:
		moves := moveSource(job.Moves)
		return r.execute(ctx, job, func(l *lane) { l.play(job.Script.Params, &moves, true) })
	}
	steps := stepSource(job.Script.Steps)
	return r.execute(ctx, job, func(l *lane) { l.play(job.Script.Params, &steps, true) })
}

// PlayMode says how Play runs.
type PlayMode struct {
	Explain bool // as in a Job
	Fast    bool // do not ask the machine to be thorough
	Forget  bool // keep only the last step, so that a run of any length takes no memory for its script
}

// Play runs one instance on the steps of source.
func (r *Runner) Play(ctx context.Context, p script.Params, source Source, mode PlayMode) (Result, error) {
	defer r.Tidy()
	result, err := r.execute(ctx, Job{Explain: mode.Explain}, func(l *lane) {
		l.forget = mode.Forget
		l.play(p, source, !mode.Fast)
	})
	if !mode.Forget {
		r.heldUp(ctx, &result)
	}
	result.Overlook(r.config.Ignore)
	return result, err
}

func (r *Runner) execute(ctx context.Context, job Job, body func(*lane)) (Result, error) {
	r.Tidy()
	l := r.freshLane(job)
	var stopAfter time.Duration
	if job.Batch != nil {
		stopAfter = job.Batch.Stop
	}
	intact := l.guard(ctx, l.env.Timeout, stopAfter, job.Explain || job.Batch != nil, func() { body(l) })
	r.last = l

	result := Result{Violation: l.violation, Given: l.given, Tally: l.tally, Chancy: l.tookChances()}
	if l.violation != nil || job.Explain {
		result.Script = l.log.Clone()
	}
	if job.Explain {
		result.Picture, result.Verbs = l.env.Sketch.snapshot(), l.verbs
	}
	if v := l.violation; v != nil && v.Advice == isolateAdvice && r.Journal != nil {
		v.Advice = ""
	}
	if intact && !l.env.forsaken && l.cursor.machine != nil {
		l.book(&result.Tally)
	}
	return result, l.err
}

// Tidy closes the instance that the last job left broken, if any. It reports false if a goroutine
// has been left behind inside the target.
func (r *Runner) Tidy() bool {
	l := r.last
	if r.last = nil; l == nil {
		return true
	}
	lost := func() bool { return l.calls.Load() < 0 || l.env.forsaken }
	if lost() || l.cursor.machine != nil && !r.abort(l) || lost() {
		return false
	}
	r.lane = l
	return true
}

func (r *Runner) freshLane(job Job) *lane {
	l := r.lane
	if r.lane = nil; l == nil {
		l = &lane{target: r.target, spec: &r.spec}
		l.log.Steps = *spareLogs.Get().(*[]script.Step)
		l.env.ignored, l.env.Bubble = r.config.Ignore, r.config.Bubble
	}
	l.journal, l.forget, l.most = r.Journal, false, cmp.Or(job.MaxSteps, -1)
	l.stop.Store(false)
	l.tally, l.violation, l.err, l.cursor, l.verbs = Tally{}, nil, nil, Cursor{}, nil
	l.env.Sketch, l.env.Timeout = nil, r.config.stepTimeout()
	if job.Explain {
		l.env.Sketch = new(Sketch)
	}
	if job.Timeout > 0 {
		l.env.Timeout = job.Timeout
	}
	return l
}

// abort releases the instance that has just failed, and reports whether the lane is still of use.
func (r *Runner) abort(l *lane) bool {
	if r.stuck {
		return true
	}
	r.stuck = !l.guard(context.Background(), abortTimeout, 0, false, func() {
		l.enter()
		l.cursor.machine.Abort()
		l.leave()
	})
	return !r.stuck
}

// sample plays the runs of a batch.
func (l *lane) sample(b *Batch) {
	start := time.Now()
	for index := b.First; ; index += max(b.Stride, 1) {
		left := int64(0)
		if b.MaxOps > 0 {
			left = b.MaxOps - l.tally.Ops
		}
		params := l.swarm.begin(l.spec, b, index, left)
		if !l.play(params, &l.swarm, l.swarm.thorough) || l.stop.Load() ||
			b.MaxRuns > 0 && l.tally.Runs >= b.MaxRuns ||
			b.MaxOps > 0 && l.tally.Ops >= b.MaxOps ||
			b.Pause > 0 && time.Since(start) >= b.Pause {
			return
		}
	}
}

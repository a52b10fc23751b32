package defect

import (
	"slices"

	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/kinds/batches"
	"github.com/allocheck/allocheck/internal/kinds/batches/batchdef"
	"github.com/allocheck/allocheck/internal/kinds/device"
	"github.com/allocheck/allocheck/internal/kinds/device/devicedef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/props"
)

// feederWith returns the device queue with the method that D replaces.
func feederWith[D interface {
	~struct{ *feeder }
	feederMethods
}]() props.Target {
	return props.Target(handle.Wrap(batches.Target{
		Device: func(seed uint64) (gpu.Device, error) { return device.Mock(seed), nil },
		New: func(s batches.Setup) (batches.Queue, error) {
			f := &feeder{Setup: s}
			f.self = D{f}
			return f.self, f.open()
		},
	}))
}

type soundFeeder struct{ *feeder }

func init() {
	made := func(name string, target props.Target, shortest int, about string, rule machine.Rule) Defect {
		return Defect{Name: name, About: about, Target: target, Shortest: shortest, Rules: []props.Rule{props.Rule(rule)}}
	}
	register(Base{Name: "device queue", Target: feederWith[soundFeeder]()},
		made("queue-event-not-recorded", feederWith[copyUnmarked](), 2, "Push never records the event that Front waits for", devicedef.RuleRace),
		made("queue-front-releases-twice", feederWith[frontAlwaysReleases](), 3, "a second Front releases the host buffers again", batchdef.RuleHostBuffer),
		made("queue-pop-keeps-buffers", feederWith[popNeverReleases](), 2, "a Pop without a Front never releases the host buffers", batchdef.RuleHostBuffer),
		made("queue-slot-reused-early", feederWith[slotUnguarded](), 4, "a slot is reused while the consumer's kernel still reads it", devicedef.RuleRace),
		made("queue-failed-push-copies-on", feederWith[abandonsAtOnce](), 2, "a Push that fails half way returns while its first copies run", devicedef.RuleRace),
		made("queue-frees-under-kernel", feederWith[freesAtOnce](), 3, "Free waits for the copies, and not for the consumers", devicedef.RuleUseAfterFree),
		made("queue-copies-first-column", feederWith[firstColumnOnly](), 2, "Push copies only the first column", batchdef.RuleBatch),
		made("queue-short-column", feederWith[shortColumnFits](), 1, "Push takes a column that is shorter than declared", batchdef.RuleBatch),
	)
}

type copyUnmarked struct{ *feeder }

func (f copyUnmarked) mark(*feederSlot) error { return nil }

type frontAlwaysReleases struct{ *feeder }

func (f frontAlwaysReleases) Front(bool) ([]gpu.Ptr, bool, error) {
	s, err := f.landed()
	if s == nil {
		return nil, false, err
	}
	for _, host := range s.hosts {
		f.Release(host)
	}
	s.released = true
	return s.columns, true, nil
}

type popNeverReleases struct{ *feeder }

func (f popNeverReleases) Pop(_ bool, after gpu.Stream) (bool, error) {
	if s, err := f.landed(); s == nil {
		return false, err
	}
	return f.drop(after)
}

type slotUnguarded struct{ *feeder }

func (f slotUnguarded) guard(*feederSlot, gpu.Stream) error { return nil }

type abandonsAtOnce struct{ *feeder }

func (f abandonsAtOnce) abandon() error { return nil }

type freesAtOnce struct{ *feeder }

func (f freesAtOnce) rest() error { return outlast(f.stream.Synchronize) }

type firstColumnOnly struct{ *feeder }

func (f firstColumnOnly) copyIn(s *feederSlot, columns []gpu.Pinned) error {
	return f.feeder.copyIn(s, columns[:1])
}

type shortColumnFits struct{ *feeder }

func (f shortColumnFits) fits(columns []gpu.Pinned) bool {
	return slices.EqualFunc(columns, f.Columns, func(p gpu.Pinned, size int) bool { return p.Len() <= size })
}

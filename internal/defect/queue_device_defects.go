package defect

import (
	"slices"

	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/internal/kinds/batches"
	"github.com/allocheck/allocheck/internal/kinds/batches/batchdef"
	"github.com/allocheck/allocheck/internal/kinds/device"
	"github.com/allocheck/allocheck/internal/kinds/device/devicedef"
	"github.com/allocheck/allocheck/props"
)

// deviceQueueWith returns the device queue with the method that D replaces.
func deviceQueueWith[D interface {
	~struct{ *deviceQueue }
	deviceQueueMethods
}]() props.Target {
	return wrapTarget(batches.Target{
		Device: func(seed uint64) (gpu.Device, error) { return device.Mock(seed), nil },
		New: func(s batches.Setup) (batches.Queue, error) {
			q := &deviceQueue{Setup: s}
			q.self = D{q}
			return q.self, q.open()
		},
	})
}

type soundDeviceQueue struct{ *deviceQueue }

func init() {
	register(Base{Name: "device queue", Target: deviceQueueWith[soundDeviceQueue]()},
		newDefect(deviceQueueWith[copyNotRecorded](), "queue-event-not-recorded", 2, "Push never records the event that Front waits for", devicedef.RuleRace),
		newDefect(deviceQueueWith[frontAlwaysReleases](), "queue-front-releases-twice", 3, "a second Front releases the host buffers again", batchdef.RuleHostBuffer),
		newDefect(deviceQueueWith[popNeverReleases](), "queue-pop-keeps-buffers", 2, "a Pop without a Front never releases the host buffers", batchdef.RuleHostBuffer),
		newDefect(deviceQueueWith[slotNotOrdered](), "queue-slot-reused-early", 4, "a slot is reused while the consumer's kernel still reads it", devicedef.RuleRace),
		newDefect(deviceQueueWith[failedPushReturnsAtOnce](), "queue-failed-push-copies-on", 2, "a Push that fails half way returns while its first copies run", devicedef.RuleRace),
		newDefect(deviceQueueWith[freesAtOnce](), "queue-frees-under-kernel", 3, "Free waits for the copies, and not for the consumers", devicedef.RuleUseAfterFree),
		newDefect(deviceQueueWith[firstColumnOnly](), "queue-copies-first-column", 2, "Push copies only the first column", batchdef.RuleBatch),
		newDefect(deviceQueueWith[shortColumnFits](), "queue-short-column", 1, "Push takes a column that is shorter than declared", batchdef.RuleBatch),
	)
}

type copyNotRecorded struct{ *deviceQueue }

func (q copyNotRecorded) recordCopied(*deviceSlot) error { return nil }

type frontAlwaysReleases struct{ *deviceQueue }

func (q frontAlwaysReleases) Front(bool) ([]gpu.Ptr, bool, error) {
	s, err := q.oldestCopied()
	if s == nil {
		return nil, false, err
	}
	for _, host := range s.hosts {
		q.Release(host)
	}
	s.released = true
	return s.columns, true, nil
}

type popNeverReleases struct{ *deviceQueue }

func (q popNeverReleases) Pop(_ bool, after gpu.Stream) (bool, error) {
	if s, err := q.oldestCopied(); s == nil {
		return false, err
	}
	return q.popOldest(after)
}

type slotNotOrdered struct{ *deviceQueue }

func (q slotNotOrdered) orderAfter(*deviceSlot, gpu.Stream) error { return nil }

type failedPushReturnsAtOnce struct{ *deviceQueue }

func (q failedPushReturnsAtOnce) awaitFailedPush() error { return nil }

type freesAtOnce struct{ *deviceQueue }

func (q freesAtOnce) awaitConsumers() error { return waitPastFaults(q.stream.Synchronize) }

type firstColumnOnly struct{ *deviceQueue }

func (q firstColumnOnly) copyIn(s *deviceSlot, columns []gpu.Pinned) error {
	return q.deviceQueue.copyIn(s, columns[:1])
}

type shortColumnFits struct{ *deviceQueue }

func (q shortColumnFits) fits(columns []gpu.Pinned) bool {
	return slices.EqualFunc(columns, q.Columns, func(p gpu.Pinned, size int) bool { return p.Len() <= size })
}

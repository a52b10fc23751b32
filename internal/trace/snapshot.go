package trace

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
)

// readSnapshot reads what torch.cuda.memory._dump_snapshot writes: a pickled dict, whose
// device_traces has a list of entries for each device.
func (r *reader) readSnapshot(from *bufio.Reader) error {
	r.format = Snapshot
	top, err := unpickle(from)
	if err != nil {
		return cmp.Or(r.input.failure(), err)
	}
	if rest, err := peek(from, 1); err != nil {
		return err
	} else if len(rest) > 0 {
		r.warn("there is more after the end of the pickle, which was left out")
	}
	traces := top.field(tracesKey)
	if traces.kind != listValue {
		return fmt.Errorf("%w: the pickle is not a dict with a list named device_traces; %s", ErrFormat, howToRecord[Snapshot])
	}
	if len(traces.object.items) > MaxDevices {
		return fmt.Errorf("the number of devices is %w of %d", ErrLimit, MaxDevices)
	}
	if traces.object.dropped {
		return errors.New("device_traces holds something other than lists")
	}
	for i, entries := range traces.object.items {
		if err := r.readDeviceTrace(fmt.Sprint("cuda:", i), entries); err != nil {
			err = fmt.Errorf("device_traces[%d]: %w", i, err)
			r.line = 0
			return err
		}
	}
	return nil
}

func (r *reader) readDeviceTrace(name string, entries value) error {
	if entries.kind != listValue || entries.object.dropped {
		return errors.New("it is not a list of dicts that each have an action")
	}
	if len(entries.object.items) == 0 {
		return nil
	}
	b, err := r.newBuilder(name, "")
	if err != nil {
		return err
	}
	for i, entry := range entries.object.items {
		r.line = i + 1
		if err := b.readEntry(entry); err != nil {
			return fmt.Errorf("entry %d: %w", r.line, err)
		}
	}
	// A device that was only there when the snapshot was taken is not worth a report.
	if b.Counts == (Counts{}) {
		r.builders = r.builders[:len(r.builders)-1]
	}
	return nil
}

func (b *builder) readEntry(entry value) error {
	action, address, size := entry.field(actionKey), entry.field(addressKey), entry.field(sizeKey)
	if action.kind != textValue {
		return errors.New("it has no action")
	}
	switch action.object.text {
	case "alloc":
		if address.kind != numberValue || size.kind != numberValue || int64(size.n) < 0 {
			return errors.New("an alloc needs an addr and a size, as whole numbers that are not negative")
		}
		b.Allocs++
		return b.place(address.n, size.n, 0)
	case "free_completed", "free": // until then, another stream may be using the block
		if address.kind != numberValue {
			return errors.New("a free needs an addr, as a whole number")
		}
		b.free(address.n)
	case "oom":
		b.Failed++
	case "free_requested", "segment_alloc", "segment_free", "segment_map", "segment_unmap", "snapshot", "annotate":
	default:
		b.r.warn("skipped the unknown action %q of %s", action.object.text, b.Name)
	}
	return nil
}

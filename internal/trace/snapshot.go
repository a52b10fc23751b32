package trace

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// readSnapshot reads what torch.cuda.memory._dump_snapshot writes: a pickled dict. Its device_traces has
// a list of entries for each GPU, and segments has the state of them all at the end. Pinned memory has
// one such list in host_traces, and its state in host_segments.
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
	traces, host := top.field(tracesKey), top.field(hostTracesKey)
	switch {
	case traces.kind != listValue && host.kind != listValue:
		return fmt.Errorf("%w: the pickle is not a dict with a list named device_traces or host_traces; %s", ErrFormat, howToRecord[Snapshot])
	case len(traces.list()) > MaxDevices:
		return fmt.Errorf("the number of devices is %w of %d", ErrLimit, MaxDevices)
	case traces.kind == listValue && traces.object.dropped:
		return errors.New("device_traces holds something other than lists")
	}
	segments := map[uint64][]value{}
	for _, s := range top.field(segmentsKey).list() {
		segments[s.field(deviceKey).n] = append(segments[s.field(deviceKey).n], s)
	}
	entries := len(host.list())
	for i, device := range traces.list() {
		if err := r.readHistory(fmt.Sprint("cuda:", i), device, segments[uint64(i)]); err != nil {
			return fmt.Errorf("device_traces[%d]: %w", i, err)
		}
		entries += len(device.list())
	}
	if host.kind != otherValue {
		if err := r.readHistory(hostName, host, top.field(hostSegmentsKey).list()); err != nil {
			return fmt.Errorf("host_traces: %w", err)
		}
	}
	if entries > 0 && len(r.builders) == 0 {
		return fmt.Errorf("%w: none of its entries is an alloc or a free; %s, and name neither in skip_actions", ErrEmpty, howToRecord[Snapshot])
	}
	return nil
}

// hostName is the device of pinned memory.
const hostName = "host"

// A history is the entries of one device in a snapshot.
type history struct {
	*builder
	entries []value
	// A block is free once its free is completed: until then, another stream may be using it.
	// skip_actions can leave only the requests.
	freesOnRequest bool
}

func (r *reader) readHistory(name string, entries value, segments []value) error {
	if entries.kind != listValue || entries.object.dropped {
		return errors.New("it is not a list of dicts that each have an action")
	}
	if len(entries.list()) == 0 {
		return nil
	}
	b, err := r.newBuilder(name, "")
	if err != nil {
		return err
	}
	h := &history{builder: b, entries: entries.list()}
	h.freesOnRequest = !slices.ContainsFunc(h.entries, h.isFree) && !h.allFreesPending(segments)
	for i, entry := range h.entries {
		r.line = i + 1
		if err := h.readEntry(entry); err != nil {
			r.line = 0
			return fmt.Errorf("entry %d: %w", i+1, err)
		}
	}
	// A device that was only there when the snapshot was taken is not worth a report.
	if r.line = 0; b.Counts == (Counts{}) {
		r.builders = r.builders[:len(r.builders)-1]
		return nil
	}
	return h.readFinalState(segments)
}

func (h *history) isFree(entry value) bool {
	action := entry.field(actionKey).text()
	return action == "free_completed" || action == "free" || action == "free_requested" && h.freesOnRequest
}

func (h *history) readEntry(entry value) error {
	action, address, size := entry.field(actionKey), entry.field(addressKey), entry.field(sizeKey)
	if action.kind != textValue {
		return errors.New("it has no action")
	}
	if h.isFree(entry) {
		if address.kind != numberValue {
			return errors.New("a free needs an addr, as a whole number")
		}
		h.noteIfEarlier(address.n, size.size())
		h.free(address.n)
		return nil
	}
	switch action.text() {
	case "alloc":
		if address.kind != numberValue || size.kind != numberValue || int64(size.n) < 0 {
			return errors.New("an alloc needs an addr and a size, as whole numbers that are not negative")
		}
		h.Allocs++
		return h.place(address.n, size.n, 0)
	case "oom":
		h.fail(size.size(), h.r.line)
	case "free_requested", "segment_alloc", "segment_free", "segment_map", "segment_unmap", "snapshot", "annotate":
	default:
		h.r.warn("skipped the unknown action %q of %s", action.text(), h.Name)
	}
	return nil
}

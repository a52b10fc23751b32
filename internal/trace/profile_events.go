package trace

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// deviceTypes are the names of c10::DeviceType's values.
var deviceTypes = []string{
	"cpu", "cuda", "mkldnn", "opengl", "opencl", "ideep", "hip", "fpga", "maia", "xla", "vulkan",
	"metal", "xpu", "mps", "meta", "hpu", "ve", "lazy", "ipu", "mtia", "privateuse1",
}

type profileKey struct {
	kind, id int64
	pid      string
}

func (k profileKey) name() string {
	switch {
	case k.kind == 0:
		return "cpu"
	case k.kind < 0 || k.kind >= int64(len(deviceTypes)):
		return fmt.Sprintf("type%d:%d", k.kind, k.id)
	case k.id < 0:
		return deviceTypes[k.kind]
	}
	return fmt.Sprintf("%s:%d", deviceTypes[k.kind], k.id)
}

// A profileHeap is the events of one device in one process.
type profileHeap struct {
	changes   []change
	failed    []FailedRequest
	addressed bool // older versions write no Addr

	peakAllocated, peakReserved uint64
}

type change struct {
	nanoseconds int64
	bytes       int64 // negative for a free
	address     uint64
	line        int
}

func (p *profileReader) add(e *profileEvent, failed bool) error {
	h, err := p.heapOf(e)
	if err != nil {
		return err
	}
	allocated, reserved := p.optionalBytes("Total Allocated", e.Args.Allocated), p.optionalBytes("Total Reserved", e.Args.Reserved)
	if failed {
		h.failed = append(h.failed, FailedRequest{Size: p.optionalBytes("Bytes", e.Args.Bytes), Line: p.line})
		p.events++
		return p.checkEvents(p.events)
	}
	h.peakAllocated, h.peakReserved = max(h.peakAllocated, allocated), max(h.peakReserved, reserved)
	c := change{line: p.line}
	if c.bytes, err = wholeField("Bytes", e.Args.Bytes); err != nil {
		return err
	}
	if c.nanoseconds, err = timeField(e.Time); err != nil {
		return err
	}
	addressed := len(e.Args.Addr) > 0
	if len(h.changes) > 0 && addressed != h.addressed {
		return errors.New("some events of the device have an Addr and some have none, so frees cannot be matched")
	}
	if h.addressed = addressed; addressed {
		if c.address, err = addressField(e.Args.Addr); err != nil {
			return err
		}
	}
	h.changes = append(h.changes, c)
	p.events++
	return p.checkEvents(p.events)
}

// optionalBytes reads a size that the events can be played without, or returns 0.
func (p *profileReader) optionalBytes(name string, value json.RawMessage) uint64 {
	if len(value) == 0 {
		return 0
	}
	n, err := wholeField(name, value)
	if err != nil {
		p.warn("left out a figure: %v", err)
	}
	return uint64(max(n, 0))
}

func (p *profileReader) heapOf(e *profileEvent) (_ *profileHeap, err error) {
	key := profileKey{pid: unquoted(e.Pid)}
	if key.kind, err = wholeField("Device Type", e.Args.Type); err != nil {
		return nil, err
	}
	if key.kind != 0 {
		if key.id, err = wholeField("Device Id", e.Args.ID); err != nil {
			return nil, err
		}
	}
	if p.heaps[key] == nil {
		if len(p.heaps) == MaxDevices {
			return nil, fmt.Errorf("the number of devices is %w of %d", ErrLimit, MaxDevices)
		}
		p.heaps[key] = new(profileHeap)
	}
	return p.heaps[key], nil
}

// number reads a field exactly: a float64 has too few digits for an address, or for a time to the nanosecond.
func number(name string, value json.RawMessage) (*big.Rat, error) {
	const longest = 64
	text := unquoted(value)
	if len(value) == 0 {
		return nil, fmt.Errorf("it has no %q", name)
	}
	// ParseFloat turns down the exponents that would take big.Rat a long time.
	if f, err := strconv.ParseFloat(text, 64); err == nil && len(text) <= longest {
		if f == 0 {
			return new(big.Rat), nil
		}
		if n, ok := new(big.Rat).SetString(text); ok {
			return n, nil
		}
	}
	return nil, fmt.Errorf("%q is %.40s, which is not a number", name, value)
}

func wholeField(name string, value json.RawMessage) (int64, error) {
	if n, err := strconv.ParseInt(string(value), 10, 64); err == nil && n != math.MinInt64 {
		return n, nil
	}
	n, err := number(name, value)
	if err != nil {
		return 0, err
	}
	if !n.IsInt() || n.Num().BitLen() > 63 {
		return 0, fmt.Errorf("%q is %.40s, which is not a whole number of 63 bits", name, value)
	}
	return n.Num().Int64(), nil
}

// addressField takes an address as signed, as PyTorch writes it, or unsigned.
func addressField(value json.RawMessage) (uint64, error) {
	if n, ok := parseInteger([]byte(unquoted(value))); ok {
		return n, nil
	}
	n, err := wholeField("Addr", value)
	return uint64(n), err
}

// timeField turns microseconds into nanoseconds.
func timeField(value json.RawMessage) (int64, error) {
	whole, fraction, _ := strings.Cut(string(value), ".")
	if n, err := strconv.ParseInt(whole+(fraction + "000")[:3], 10, 64); err == nil && whole != "" && len(fraction) <= 3 {
		return n, nil
	}
	n, err := number("ts", value)
	if err != nil {
		return 0, err
	}
	n.Mul(n, big.NewRat(1000, 1))
	nanoseconds := new(big.Int).Quo(n.Num(), n.Denom())
	if !nanoseconds.IsInt64() {
		return 0, fmt.Errorf(`"ts" is %.40s, which is too large for a time in microseconds`, value)
	}
	return nanoseconds.Int64(), nil
}

// build puts each device's events in order of time. The file has them thread by thread.
func (p *profileReader) build() error {
	p.events = 0
	for _, key := range slices.SortedFunc(maps.Keys(p.heaps), func(a, b profileKey) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.id, b.id), cmp.Compare(a.pid, b.pid))
	}) {
		b, err := p.newBuilder(key.name(), "pid "+strings.Trim(fmt.Sprintf("%.40q", key.pid), `"`))
		if err != nil {
			return err
		}
		if err := p.heaps[key].build(b); err != nil {
			return err
		}
	}
	return nil
}

func (h *profileHeap) build(b *builder) error {
	for _, request := range h.failed {
		b.fail(request.Size, request.Line)
	}
	slices.SortStableFunc(h.changes, func(a, b change) int { return cmp.Compare(a.nanoseconds, b.nanoseconds) })
	if !h.addressed {
		assignAddresses(h.changes)
	}
	for _, c := range h.changes {
		if b.r.line = c.line; c.bytes < 0 {
			b.freeSized(c.address, uint64(-c.bytes))
		} else if c.bytes > 0 {
			b.Allocs++
			if err := b.place(c.address, uint64(c.bytes), 0); err != nil {
				return err
			}
		}
	}
	b.PeakAllocated, b.PeakReserved = h.peakAllocated, h.peakReserved
	return b.addEarlier()
}

// assignAddresses matches each free with the newest live block of its size. A free with none keeps address 0.
func assignAddresses(changes []change) {
	live := map[int64][]uint64{}
	for i := range changes {
		c := &changes[i]
		if c.bytes > 0 {
			c.address = uint64(i + 1)
			live[c.bytes] = append(live[c.bytes], c.address)
		} else if same := live[-c.bytes]; len(same) > 0 {
			c.address, live[-c.bytes] = same[len(same)-1], same[:len(same)-1]
		}
	}
}

// freeSized is free for a format that repeats the block's size.
func (b *builder) freeSized(address, size uint64) {
	if block, ok := b.at[address]; ok && b.sizes[block] != size {
		b.r.warn("%#x is freed as %d bytes, and was allocated as %d; the whole block is taken to be freed", address, size, b.sizes[block])
	}
	b.noteIfEarlier(address, size)
	b.free(address)
}

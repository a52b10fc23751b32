package trace

import "slices"

// A value is what is kept of a Python object. Most of a snapshot is stack frames, so a dict keeps
// only the keys that are read later, and a list only the items that hold something.
type value struct {
	kind   valueKind
	n      uint64 // of a number, in two's complement
	object *object
}

type valueKind uint8

const (
	otherValue valueKind = iota // None, a float, bytes, a long string, a huge number
	numberValue
	textValue
	listValue // or tuple, or set
	dictValue
)

type object struct {
	text    string
	items   []value // of a dict, by key
	depth   int32
	dropped bool // a list has lost an item that held nothing
}

// A dict has room up to the last key that it holds, so the keys of an entry come first.
const (
	actionKey = iota
	addressKey
	sizeKey
	stateKey
	requestedSizeKey
	startKey
	totalSizeKey
	blocksKey
	deviceKey
	tracesKey
	segmentsKey
	hostTracesKey
	hostSegmentsKey
)

var keptKeys = []string{
	actionKey: "action", addressKey: "addr", sizeKey: "size",
	stateKey: "state", requestedSizeKey: "requested_size", startKey: "address",
	totalSizeKey: "total_size", blocksKey: "blocks", deviceKey: "device",
	tracesKey: "device_traces", segmentsKey: "segments", hostTracesKey: "host_traces", hostSegmentsKey: "host_segments",
}

// The memory that things take, for MaxPickleBytes. A slice may be twice as long as it needs.
const (
	objectBytes  = 48
	valueBytes   = 2 * 24
	maxTextBytes = 32
)

func (v value) field(key int) value {
	if v.kind != dictValue || key >= len(v.object.items) {
		return value{}
	}
	return v.object.items[key]
}

// list returns the items of a list, and nothing for any other value.
func (v value) list() []value {
	if v.kind != listValue {
		return nil
	}
	return v.object.items
}

// text returns a string, and "" for any other value.
func (v value) text() string {
	if v.kind != textValue {
		return ""
	}
	return v.object.text
}

// size returns a number of bytes, and 0 for any other value.
func (v value) size() uint64 {
	if v.kind != numberValue || int64(v.n) < 0 {
		return 0
	}
	return v.n
}

// set enters an item of a dict, and returns the memory that this took.
func (o *object) set(key, item value) (bytes int) {
	o.updateDepth(item)
	if key.kind != textValue {
		return 0
	}
	at := slices.Index(keptKeys, key.object.text)
	if at < 0 {
		return 0
	}
	if more := max(at, sizeKey) + 1 - len(o.items); more > 0 {
		o.items, bytes = append(o.items, make([]value, more)...), more*valueBytes/2
	}
	o.items[at] = item
	return bytes
}

// add enters an item of a list, and returns the memory that this took.
func (o *object) add(item value) (bytes int) {
	o.updateDepth(item)
	if item.kind != listValue && (item.kind != dictValue || item.object.items == nil) {
		o.dropped = true
		return 0
	}
	o.items = append(o.items, item)
	return valueBytes
}

func (o *object) updateDepth(item value) {
	if item.kind >= listValue {
		o.depth = max(o.depth, item.object.depth+1)
	}
}

package zerocopy_test

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/allocators/zerocopy"
	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/mock"
)

type (
	tensors = []zerocopy.Tensor
	buffers = []zerocopy.Buffer
	slots   = []zerocopy.Slot
)

func slot(offset int, address gpu.Ptr) zerocopy.Slot {
	return zerocopy.Slot{Offset: offset, Address: address}
}

// A rig is a table on a mock device, with 4 KiB of memory for placeholders, buffers and blocks.
// It closes all at the end of the test, and the device must then have found nothing.
type rig struct {
	*testing.T
	*zerocopy.Table
	device *mock.Device
	stream gpu.Stream
	base   gpu.Ptr
	blocks int
}

func newRig(t *testing.T, opts ...mock.Option) *rig {
	r := &rig{T: t, device: mock.New(append(opts, mock.Schedule(mock.Late))...)}
	var err error
	r.stream, err = r.device.NewStream()
	r.must(err)
	r.base, err = r.device.Alloc(4096)
	r.must(err)
	t.Cleanup(func() {
		r.device.Disarm()
		r.device.Drain()
		if r.Table != nil {
			r.must(r.Close(context.Background()))
		}
		err := errors.Join(r.stream.Synchronize(context.Background()), r.device.Free(r.base), r.stream.Close())
		if !r.device.Lost() {
			r.must(err)
		}
		r.must(r.device.Close())
	})
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// rejects checks an error's cause, and that it names something.
func (r *rig) rejects(err, want error, naming string) {
	r.Helper()
	if !errors.Is(err, want) || !strings.Contains(err.Error(), naming) {
		r.Errorf("got error %v, want %v naming %s", err, want, naming)
	}
}

func (r *rig) tensor(name string, at, size int) zerocopy.Tensor {
	return zerocopy.Tensor{Name: name, Address: r.base.Add(at), Offset: uint64(at), Size: size}
}

func (r *rig) buffer(at, size int) zerocopy.Buffer {
	return zerocopy.Buffer{Address: r.base.Add(at), Size: size}
}

func (r *rig) open(inputs, outputs tensors) {
	r.Helper()
	var err error
	r.Table, err = zerocopy.New(r.device, r.stream, inputs, outputs)
	r.must(err)
}

// task loads and registers a block whose slots hold the given offsets from base.
func (r *rig) task(label string, offsets ...int) zerocopy.Task {
	r.Helper()
	k := zerocopy.Task{Label: label, Block: r.base.Add(2048 + 64*r.blocks)}
	r.blocks++
	for _, at := range offsets {
		k.Slots = append(k.Slots, zerocopy.Slot{Offset: len(k.Args), Address: r.base.Add(at)})
		k.Args = binary.LittleEndian.AppendUint64(k.Args, uint64(r.base.Add(at)))
	}
	r.launch(func(run *mock.Run) { copy(run.Write(k.Block, len(k.Args)), k.Args) })
	_, err := r.Register(k)
	r.must(err)
	return k
}

func (r *rig) launch(body func(*mock.Run)) {
	r.must(r.stream.Launch(mock.NewKernel("test", func(run *mock.Run, _ []uint64) { body(run) }), gpu.Grid{}))
}

func (r *rig) read(p gpu.Ptr, size int) (data []byte) {
	r.launch(func(run *mock.Run) { data = slices.Clone(run.Read(p, size)) })
	r.device.Drain()
	return data
}

// holds checks a block's slots, as offsets from base.
func (r *rig) holds(k zerocopy.Task, want ...int) {
	r.Helper()
	var got []int
	for word := range slices.Chunk(r.read(k.Block, len(k.Args)), 8) {
		got = append(got, int(gpu.Ptr(binary.LittleEndian.Uint64(word))-r.base))
	}
	if !slices.Equal(got, want) {
		r.Errorf("the slots hold %v, want %v", got, want)
	}
}

func TestParts(t *testing.T) {
	r := newRig(t)
	fused, unmatched := r.tensor("", 100, 32), r.tensor("", 200, 8)
	fused.BaseOffsets, fused.RelativeOffsets = []uint64{100, 7, 100}, []int{31, 99, 0}
	unmatched.BaseOffsets, unmatched.RelativeOffsets = []uint64{7}, []int{4}
	r.open(tensors{r.tensor("", 0, 0)}, tensors{fused, unmatched})
	part := func(at, relative, size int) zerocopy.Part {
		return zerocopy.Part{Address: r.base.Add(at), Relative: relative, Size: size}
	}
	for range 2 {
		inputs, outputs := r.Parts()
		want := [][]zerocopy.Part{{part(0, 0, 0)}, {part(131, 31, 1), part(100, 0, 32)}, {part(200, 0, 8)}}
		if got := slices.Concat(inputs, outputs); !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
		clear(outputs[0]) // the table's own must not change
	}
}

func TestBadDeclarations(t *testing.T) {
	r := newRig(t)
	for _, c := range []struct {
		zerocopy.Tensor
		want error
	}{
		{zerocopy.Tensor{Address: 1, Size: -1}, allocators.ErrSize},
		{zerocopy.Tensor{Size: 8}, zerocopy.ErrNull},
		{zerocopy.Tensor{Address: math.MaxUint64 - 7, Size: 8}, zerocopy.ErrOutside},
		{zerocopy.Tensor{Address: 1, Size: 8, BaseOffsets: []uint64{0}}, allocators.ErrSize},
		{zerocopy.Tensor{Address: 1, Size: 8, RelativeOffsets: []int{0}}, allocators.ErrSize},
		{zerocopy.Tensor{Address: 1, Size: 8, BaseOffsets: []uint64{0}, RelativeOffsets: []int{8}}, zerocopy.ErrOutside},
		{zerocopy.Tensor{Address: 1, Size: 8, BaseOffsets: []uint64{0}, RelativeOffsets: []int{-1}}, zerocopy.ErrOutside},
	} {
		_, err := zerocopy.New(r.device, r.stream, tensors{r.tensor("good", 0, 8), c.Tensor}, nil)
		r.rejects(err, c.want, "input 1")
		c.Name = "y"
		_, err = zerocopy.New(r.device, r.stream, nil, tensors{c.Tensor})
		r.rejects(err, c.want, `output 0 "y"`)
	}
	_, err := zerocopy.New(nil, r.stream, nil, nil)
	r.rejects(err, allocators.ErrOption, "device")
	_, err = zerocopy.New(r.device, nil, nil, nil)
	r.rejects(err, allocators.ErrOption, "stream")
	r.open(tensors{{Address: math.MaxUint64 - 8, Size: 8}}, nil)
}

func TestBadTasks(t *testing.T) {
	r := newRig(t)
	r.open(tensors{r.tensor("x", 0, 8)}, tensors{r.tensor("y", 8, 8)})
	good := r.task("", 0, 8)
	x, y, block := r.base, r.base.Add(8), good.Block
	for _, c := range []struct {
		block  gpu.Ptr
		slots  slots
		want   error
		naming string
	}{
		{64, slots{slot(0, x), slot(9, y)}, zerocopy.ErrOutside, `task 1 "k": the slot at 9, for output 0 "y", in`},
		{64, slots{slot(-1, 5)}, zerocopy.ErrOutside, "the slot at -1, in"},
		{64, slots{slot(8, y), slot(1, x)}, zerocopy.ErrOverlap, `slots at 1 and 8, for input 0 "x" and output 0 "y"`},
		{0, slots{slot(0, x)}, zerocopy.ErrNull, `"x"`},
		{math.MaxUint64 - 15, slots{slot(0, x)}, zerocopy.ErrOutside, `"x"`},
		{block, slots{slot(0, x)}, zerocopy.ErrOverlap, "task 0"},
		{block - 15, slots{slot(0, x)}, zerocopy.ErrOverlap, "task 0"},
		{block + 15, slots{slot(0, x)}, zerocopy.ErrOverlap, "task 0"},
	} {
		_, err := r.Register(zerocopy.Task{Name: "k", Block: c.block, Args: make([]byte, 16), Slots: c.slots})
		r.rejects(err, c.want, c.naming)
	}
	for _, k := range []zerocopy.Task{{Block: block}, {Block: block - 16, Args: make([]byte, 16)}, {Block: block + 16, Args: make([]byte, 16)}} {
		_, err := r.Register(k)
		r.must(err)
	}
	_, err := r.Register(zerocopy.Task{Block: block + 1, Args: make([]byte, 1)})
	r.rejects(err, zerocopy.ErrOverlap, "task 0")
	r.must(r.Bind(t.Context(), "", buffers{r.buffer(512, 8)}, buffers{r.buffer(600, 8)}))
	r.holds(good, 512, 600)
}

func TestWhereTensorsThatOverlapLive(t *testing.T) {
	// The input is bound at 512 and the output at 768. The slots hold the input and then the output.
	for name, c := range map[string]struct {
		in, out  [2]int // offset and size
		copyOnly bool
		want     []int
	}{
		"side by side":           {[2]int{0, 8}, [2]int{8, 8}, false, []int{512, 768}},
		"the same":               {[2]int{0, 8}, [2]int{0, 8}, false, []int{768, 768}},
		"both empty":             {[2]int{0, 0}, [2]int{0, 0}, false, []int{768, 768}},
		"an empty output at it":  {[2]int{0, 8}, [2]int{0, 0}, false, []int{512, 512}},
		"an empty output inside": {[2]int{0, 8}, [2]int{4, 0}, false, []int{512, 516}},
		"empty and copy-only":    {[2]int{0, 0}, [2]int{0, 8}, true, []int{768, 768}},
		"the input inside":       {[2]int{4, 2}, [2]int{0, 8}, false, []int{772, 768}},
		"the input is longer":    {[2]int{0, 9}, [2]int{0, 8}, false, []int{0, 0}},
		"the input starts first": {[2]int{0, 8}, [2]int{7, 8}, false, []int{0, 7}},
		"copy-only beside":       {[2]int{0, 8}, [2]int{8, 8}, true, []int{0, 768}},
		"copy-only inside":       {[2]int{0, 8}, [2]int{0, 8}, true, []int{0, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			in := r.tensor("", c.in[0], c.in[1])
			in.CopyOnly = c.copyOnly
			r.open(tensors{in}, tensors{r.tensor("", c.out[0], c.out[1])})
			k := r.task("", c.in[0], c.out[0])
			r.must(r.stream.Memset(r.base.Add(512), 7, 16))
			r.must(r.Bind(t.Context(), "", buffers{r.buffer(512, 16)}, buffers{r.buffer(768, 16)}))
			r.holds(k, c.want...)
			if got := r.read(r.base.Add(c.want[0]), in.Size); strings.Count(string(got), "\x07") != in.Size {
				t.Errorf("the tasks find the input as %v", got)
			}
		})
	}
}

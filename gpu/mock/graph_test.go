package mock_test

import (
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/mock"
)

// A graph is the slow twin of the clocks and shadows. It keeps every access with the set of all those
// that come before it, and compares each pair.
type graph struct {
	accesses [][]touch // by node
	raced    bool
}

type touch struct {
	bytes uint32 // 16 on the device, then 16 pinned
	write bool
}

// add returns the past with a new node in it.
func (g *graph) add(past uint64, touches ...touch) uint64 {
	for node, earlier := range g.accesses {
		for _, a := range earlier {
			for _, b := range touches {
				g.raced = g.raced || past>>node&1 == 0 && a.bytes&b.bytes != 0 && (a.write || b.write)
			}
		}
	}
	g.accesses = append(g.accesses, touches)
	return past | 1<<(len(g.accesses)-1)
}

var move = mock.NewKernel("move", func(r *mock.Run, args []uint64) {
	src := r.Read(gpu.Ptr(args[1]), int(args[2]))
	r.Pause()
	copy(r.Write(gpu.Ptr(args[0]), int(args[2])), src)
})

// play runs a random program, and returns whether the graph finds a race, and the bytes at the end.
func play(t *testing.T, d *mock.Device, seed uint64) (raced bool, bytes string) {
	r, ctx := rand.New(rand.NewPCG(seed, 0)), t.Context()
	streams := []gpu.Stream{must(d.NewStream()), must(d.NewStream()), must(d.NewStream())}
	events := []gpu.Event{must(d.NewEvent()), must(d.NewEvent())}
	p, pinned, end := must(d.Alloc(16)), must(d.AllocPinned(16)), must(d.AllocPinned(16))
	var (
		g        graph
		host     uint64
		inStream [3]uint64
		inEvent  [2]uint64
	)
	for step := range 1 + r.IntN(40) {
		i, j, size := r.IntN(3), r.IntN(2), 1+r.IntN(4)
		s, e, a, b := streams[i], events[j], r.IntN(17-size), r.IntN(17-size)
		at := func(off int, write bool) touch { return touch{(1<<size - 1) << off, write} }
		submit := func(err error, touches ...touch) {
			check(err)
			inStream[i] = g.add(inStream[i]|host, touches...)
		}
		switch r.IntN(16) {
		case 0:
			submit(s.CopyToDevice(p.Add(a), pinned.Slice(b, b+size)), at(a, true), at(16+b, false))
		case 1:
			submit(s.CopyToHost(pinned.Slice(b, b+size), p.Add(a)), at(a, false), at(16+b, true))
		case 2:
			submit(s.Memset(p.Add(a), byte(step), size), at(a, true))
		case 3:
			submit(s.Launch(move, gpu.Grid{}, uint64(p.Add(a)), uint64(p.Add(b)), uint64(size)), at(a, true), at(b, false))
		case 4:
			if max(a, b)-min(a, b) >= size {
				submit(s.Copy(p.Add(a), p.Add(b), size), at(a, true), at(b, false))
			}
		case 5:
			pinned.Slice(b, b+size).Writable()[0] = byte(step)
			host = g.add(host, at(16+b, true))
		case 6:
			pinned.Slice(b, b+size).Readable()
			host = g.add(host, at(16+b, false))
		case 7, 8, 9:
			check(s.Record(e))
			inEvent[j] = inStream[i]
		case 10, 11, 12:
			check(s.Wait(e))
			inStream[i] |= inEvent[j]
		case 13:
			check(s.Synchronize(ctx))
			host |= inStream[i]
		case 14:
			for !must(e.Done()) {
				d.Step()
			}
			host |= inEvent[j]
		case 15: // the new stream may get the old one's timeline
			check(s.Close())
			streams[i], inStream[i] = must(d.NewStream()), 0
		}
	}
	check(d.Synchronize(ctx), streams[0].CopyToHost(end, p), streams[0].Synchronize(ctx))
	return g.raced, string(pinned.Readable()) + string(end.Readable())
}

func TestRacesAreExactlyThoseOfTheGraph(t *testing.T) {
	const programs = 1000
	var races, wrong int
	for seed := range uint64(programs) {
		outcomes := map[string]bool{}
		for _, order := range []mock.Order{mock.Early, mock.Late, mock.Mixed} {
			d := mock.New(mock.Seed(seed), mock.Schedule(order))
			raced, bytes := play(t, d, seed)
			if err := d.Err(); raced != errors.Is(err, mock.Race) || !raced && err != nil {
				t.Fatalf("program %d, order %d: the graph says %v, and the mock %v", seed, order, raced, err)
			}
			if outcomes[bytes] = true; !raced && len(outcomes) > 1 {
				t.Fatalf("program %d has no race, and its bytes depend on the order", seed)
			}
			if raced && order == mock.Mixed {
				races++
				wrong += min(len(outcomes)-1, 1)
			}
		}
	}
	if races < programs/4 || races > programs*3/4 || wrong < races/4 {
		t.Errorf("of %d programs %d race, and %d give wrong bytes: the test is lopsided", programs, races, wrong)
	}
}

func TestSeedRepeatsAndMatters(t *testing.T) {
	differ := 0
	for program := range uint64(200) {
		run := func(seed uint64) string {
			_, bytes := play(t, mock.New(mock.Seed(seed)), program)
			return bytes
		}
		if first := run(1); first != run(1) {
			t.Fatalf("program %d does not repeat", program)
		} else if first != run(2) {
			differ++
		}
	}
	if differ == 0 {
		t.Error("the seed changes nothing")
	}
}

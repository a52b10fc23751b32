package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/allocheck/allocheck/internal/trace"
)

// A step is a size, a block's number and a trace.Kind in one word, so that reading the workload
// disturbs the caches little. peers/replay.h has the same layout.
type step uint64

const kindBits, blockBits, sizeBits = 2, 22, 40

func (s step) kind() trace.Kind { return trace.Kind(s % (1 << kindBits)) }
func (s step) block() int       { return int(s >> kindBits % (1 << blockBits)) }
func (s step) size() uint64     { return uint64(s >> (kindBits + blockBits)) }

// A source is where a workload comes from. They can be combined into a set.
type source int

const (
	fromMalloc source = 1 << iota
	fromPyTorch
	fromLifetimes
	generated

	realTraces = fromMalloc | fromPyTorch | fromLifetimes
)

// A workload starts and ends with no live block, so that it can be played again and again.
type workload struct {
	name    string
	source  source
	granule uint64
	steps   []step

	sizes      []uint64 // of the live blocks, rounded to the granule
	live, peak uint64   // the sum of sizes, now and at its most
}

// add appends a step. A size of 0 becomes 1, since not every peer takes it.
func (w *workload) add(kind trace.Kind, block int, size uint64) {
	for block >= len(w.sizes) {
		w.sizes = append(w.sizes, 0)
	}
	if kind != trace.Free {
		size = max(size, 1)
	}
	w.live += w.round(size) - w.sizes[block]
	w.sizes[block], w.peak = w.round(size), max(w.peak, w.live)
	w.steps = append(w.steps, step(size<<(kindBits+blockBits)|uint64(block)<<kindBits|uint64(kind)))
}

func (w *workload) round(size uint64) uint64 { return (size + w.granule - 1) & -w.granule }

func (w *workload) freeAll() {
	for block, size := range w.sizes {
		if size != 0 {
			w.add(trace.Free, block, 0)
		}
	}
}

// capacity is ample for every contestant, headers and all.
func (w *workload) capacity() uint64 { return 8 * w.peak }

// save writes the granule, the capacity, the number of blocks and then the steps, as native words.
func (w *workload) save(path string) error {
	data := make([]byte, 0, 8*(3+len(w.steps)))
	for _, word := range []uint64{w.granule, w.capacity(), uint64(len(w.sizes))} {
		data = binary.NativeEndian.AppendUint64(data, word)
	}
	for _, s := range w.steps {
		data = binary.NativeEndian.AppendUint64(data, uint64(s))
	}
	return os.WriteFile(path, data, 0o644)
}

// A savedWorkload is what a contestant reads back from the file.
type savedWorkload struct {
	granule, capacity uint64
	blocks            int
	steps             []step
}

func load(path string) (savedWorkload, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return savedWorkload{}, err
	}
	words := make([]step, len(data)/8)
	for i := range words {
		words[i] = step(binary.NativeEndian.Uint64(data[8*i:]))
	}
	if len(words) <= 3 {
		return savedWorkload{}, fmt.Errorf("%s holds no steps", path)
	}
	return savedWorkload{uint64(words[0]), uint64(words[1]), int(words[2]), words[3:]}, nil
}

// minAllocs keeps out traces so short that the processor learns their every branch.
const minAllocs = 1000

var traceName = regexp.MustCompile(`\.(mtrace|valgrind|csv|json|pickle|ops)(\.gz)?$`)

// readTraces returns a workload for each device of each trace under dir.
func readTraces(dir string) (all []*workload, err error) {
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !traceName.MatchString(path) {
			return err
		}
		t, err := trace.ReadFile(context.Background(), path)
		if err != nil {
			return err
		}
		for _, d := range t.Devices {
			if d.Allocs < minAllocs {
				continue
			}
			w, err := fromTrace(t.Format, d)
			if err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
			if w.name = traceName.ReplaceAllString(entry.Name(), ""); len(t.Devices) > 1 {
				w.name += "-" + strings.ReplaceAll(d.Name, " ", "")
			}
			all = append(all, w)
		}
		return nil
	})
	if err == nil && len(all) == 0 {
		err = fmt.Errorf("%s holds no trace of %d allocations or more", dir, minAllocs)
	}
	return all, err
}

func fromTrace(format trace.Format, d *trace.Device) (*workload, error) {
	w := &workload{source: fromMalloc, granule: 16}
	switch format {
	case trace.Profiler, trace.Snapshot:
		w.source, w.granule = fromPyTorch, 512
	case trace.Lifetimes:
		w.source, w.granule = fromLifetimes, 512
	}
	for e := range d.Events() {
		if e.Size >= 1<<sizeBits || e.Block >= 1<<blockBits {
			return nil, errors.New("a block of 1 TiB, or 4 million live ones, are more than a step can hold")
		}
		w.add(e.Kind, int(e.Block), e.Size)
	}
	w.freeAll()
	return w, nil
}

// churns returns the generated workloads.
func churns() (all []*workload) {
	for _, live := range []int{1000, 100_000} {
		for _, order := range []string{"random", "lifo", "fifo"} {
			all = append(all, churn(order, live))
		}
	}
	return all
}

// churn fills up to live blocks, and then replaces blocks in the given order. Sizes run from 8 to
// 2047 bytes, with each power of two as likely as the next.
func churn(order string, live int) *workload {
	const replacements = 200_000
	w := &workload{name: fmt.Sprintf("%s-%d", order, live), source: generated, granule: 16}
	rng := rand.New(rand.NewPCG(1, 1))
	alloc := func(from, to int) {
		for block := from; block < to; block++ {
			least := uint64(8) << rng.IntN(8)
			w.add(trace.Alloc, block, least+rng.Uint64N(least))
		}
	}
	alloc(0, live)
	for done := 0; done < replacements; {
		first, count := done%live, 1
		switch order {
		case "random":
			first = rng.IntN(live)
		case "lifo":
			count = 1 + rng.IntN(64)
			first = live - count
		}
		for block := first + count - 1; block >= first; block-- {
			w.add(trace.Free, block, 0)
		}
		alloc(first, first+count)
		done += count
	}
	w.freeAll()
	return w
}

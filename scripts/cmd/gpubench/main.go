//go:build linux && (amd64 || arm64)

// Gpubench measures the queue's bandwidth against a bare pinned copy, and the pool's latency against
// the driver's own allocators, on GPU 0. scripts/gpu-check builds it.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/allocheck/allocheck/gpu/cuda"
)

// samples is how many times each figure is taken. The contestants take turns, and the median is shown.
const samples = 5

func main() {
	each := flag.Duration("time", 200*time.Millisecond, "how long each of a figure's five samples takes")
	flag.Parse()
	if flag.NArg() > 0 || *each <= 0 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(os.Stdout, *each); err != nil {
		fmt.Fprintln(os.Stderr, "gpubench:", err)
		os.Exit(2)
	}
}

func run(out io.Writer, each time.Duration) error {
	if err := loadDriver(); err != nil {
		return err
	}
	d, err := cuda.Open(0)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%s; medians of %d samples of %v\n", d.Name(), samples, each)
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)

	fmt.Fprintln(w, "\nbatch bytes\tbare copy GB/s\tqueue GB/s\tqueue/bare\t")
	for _, size := range []int{4 << 10, 256 << 10, 16 << 20} {
		ns, err := compare(size, each, bareCopy, throughQueue)
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "%d\t%.2f\t%.2f\t%.2f\t\n", size, float64(size)/ns[0], float64(size)/ns[1], ns[0]/ns[1])
	}

	fmt.Fprintln(w, "\nblock bytes\tpool ns\tcuMemAllocAsync ns\tcuMemAlloc ns\t")
	for _, size := range []int{256, 1 << 20, 64 << 20} {
		ns, err := compare(size, each, fromPool, fromAsync, fromDriver)
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "%d\t%.0f\t%.0f\t%.0f\t\n", size, ns[0], ns[1], ns[2])
	}
	if err := w.Flush(); err != nil {
		return err
	}
	fmt.Fprintf(out, "Each latency is one allocation and its free, with up to %d blocks live on one stream.\n", depth)
	return d.Close()
}

// A contestant sets itself up on a device, and returns a function that does its work n times over and
// waits for the device. Closing the device releases what it made.
type contestant func(d *cuda.Device, size int) (work func(n int) error, err error)

// compare returns the median nanoseconds for one piece of each contestant's work.
func compare(size int, each time.Duration, contestants ...contestant) ([]float64, error) {
	taken := make([][samples]float64, len(contestants))
	for sample := range samples {
		for i, c := range contestants {
			var err error
			if taken[i][sample], err = measure(c, size, each); err != nil {
				return nil, err
			}
		}
	}
	medians := make([]float64, len(contestants))
	for i := range taken {
		slices.Sort(taken[i][:])
		medians[i] = taken[i][samples/2]
	}
	return medians, nil
}

// measure doubles the work until it takes long enough. The first round only warms up.
func measure(c contestant, size int, each time.Duration) (ns float64, err error) {
	d, err := cuda.Open(0)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, d.Close()) }()
	work, err := c(d, size)
	if err != nil {
		return 0, err
	}
	for n := depth; ; n *= 2 {
		began := time.Now()
		if err := work(n); err != nil {
			return 0, err
		}
		if took := time.Since(began); n > depth && took >= each/2 {
			return float64(took.Nanoseconds()) / float64(n), nil
		}
	}
}

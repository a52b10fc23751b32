package main

import (
	"path/filepath"
	"strings"

	"github.com/allocheck/allocheck/internal/report/page"
)

func (c *comparison) html() ([]byte, error) {
	p := page.Trace{Name: filepath.Base(c.file), Format: string(c.Format), Warnings: c.Warnings}
	for _, t := range c.tables {
		d := page.Device{
			Name: t.Name, Allocs: t.Allocs, Frees: t.Frees, Reallocs: t.Reallocs, UnmatchedFrees: t.UnmatchedFrees,
			PeakLive: t.PeakPlayed, PeakRounded: t.PeakPlayedRounded, Granule: t.Granule, Capacity: c.capacity,
			PeakAllocated: t.PeakAllocated, PeakReserved: t.PeakReserved, Earlier: t.EarlierBytes, OutOfMemory: c.outOfMemory(&t),
		}
		for _, r := range t.Rows {
			a := page.Allocator{
				Name: r.Name, Note: strings.Join(rowNotes(&r), "; "), HighWater: r.HighWater, NsPerOp: r.NsPerOp, Map: r.Map,
				Recorded: r.Recorded, Apart: r.WithoutEarlier,
			}
			if r.Interrupted || r.NotRun != nil {
				a.Unfinished = rowResult(&r)
			}
			if r.Failure != nil {
				a.Failure = r.Failure.Describe(c.Format)
			}
			if r.Refusal != nil {
				a.Refusal = r.Refusal.Describe(c.Format)
			}
			d.Allocators = append(d.Allocators, a)
		}
		p.Devices = append(p.Devices, d)
	}
	return p.HTML()
}

package main

import (
	"github.com/allocheck/allocheck/internal/compare"
)

// What trace prints with --json. Programs read these fields, so none is ever renamed.
type (
	traceJSON struct {
		Format   string       `json:"format"`
		Warnings []string     `json:"warnings"`
		Devices  []deviceJSON `json:"devices"`
	}
	deviceJSON struct {
		Name              string `json:"name"`
		Allocs            int64  `json:"allocs"`
		Frees             int64  `json:"frees"`
		Reallocs          int64  `json:"reallocs"`
		UnmatchedFrees    int64  `json:"unmatched_frees"`
		UnmatchedReallocs int64  `json:"unmatched_reallocs"`
		FailedRequests    int64  `json:"failed_requests"`
		PeakLiveBytes     uint64 `json:"peak_live_bytes"`
		PeakRoundedBytes  uint64 `json:"peak_rounded_bytes"`
		Granule           uint64 `json:"granule"`

		PeakAllocatedBytes     uint64        `json:"peak_allocated_bytes"`
		PeakReservedBytes      uint64        `json:"peak_reserved_bytes"`
		EarlierBytes           uint64        `json:"earlier_bytes"`
		PeakPlayedBytes        uint64        `json:"peak_played_bytes"`
		PeakPlayedRoundedBytes uint64        `json:"peak_played_rounded_bytes"`
		OutOfMemory            []requestJSON `json:"out_of_memory"`

		Allocators []rowJSON `json:"allocators"`
	}
	requestJSON struct {
		Line int    `json:"line"`
		Size uint64 `json:"size"`
	}
	rowJSON struct {
		Name           string          `json:"name"`
		Result         string          `json:"result"`
		HighWaterBytes uint64          `json:"high_water_bytes"`
		Ratio          float64         `json:"ratio"`
		RatioRounded   float64         `json:"ratio_rounded"`
		NsPerOp        float64         `json:"ns_per_op"`
		Events         int             `json:"events"`
		CheckedEvents  int             `json:"checked_events"`
		Failure        *rowFailureJSON `json:"failure"`
		Refusal        *refusalJSON    `json:"refusal"`
		Notes          []string        `json:"notes"`
		Recorded       bool            `json:"recorded"`
	}
	rowFailureJSON struct {
		Rule    string `json:"rule"`
		Message string `json:"message"`
		Line    int    `json:"line"`
	}
	refusalJSON struct {
		Line             int    `json:"line"`
		Size             uint64 `json:"size"`
		Cause            string `json:"cause"`
		NeedBytes        uint64 `json:"need_bytes"`
		FreeBytes        uint64 `json:"free_bytes"`
		LargestHoleBytes uint64 `json:"largest_hole_bytes"`
	}
)

func (c *comparison) json() traceJSON {
	out := traceJSON{Format: string(c.Format), Warnings: append([]string{}, c.Warnings...)}
	for _, t := range c.tables {
		d := deviceJSON{
			Name: t.Name, Allocs: t.Allocs, Frees: t.Frees, Reallocs: t.Reallocs, UnmatchedFrees: t.UnmatchedFrees,
			UnmatchedReallocs: t.UnmatchedReallocs, FailedRequests: t.Failed, PeakLiveBytes: t.PeakLive,
			PeakRoundedBytes: t.PeakRounded, Granule: t.Granule, PeakAllocatedBytes: t.PeakAllocated, PeakReservedBytes: t.PeakReserved,
			EarlierBytes: t.EarlierBytes, PeakPlayedBytes: t.PeakPlayed, PeakPlayedRoundedBytes: t.PeakPlayedRounded, OutOfMemory: []requestJSON{},
		}
		for _, request := range t.OutOfMemory {
			d.OutOfMemory = append(d.OutOfMemory, requestJSON{Line: request.Line, Size: request.Size})
		}
		for _, r := range t.Rows {
			d.Allocators = append(d.Allocators, newRowJSON(&t, &r))
		}
		out.Devices = append(out.Devices, d)
	}
	return out
}

func newRowJSON(t *compare.Table, r *compare.Row) rowJSON {
	out := rowJSON{
		Name: r.Name, Result: rowResult(r), HighWaterBytes: r.HighWater, Ratio: r.Over(t.PeakPlayed), RatioRounded: r.Over(t.PeakPlayedRounded),
		NsPerOp: r.NsPerOp, Events: r.Played, CheckedEvents: r.Checked, Notes: rowNotes(r), Recorded: r.Recorded,
	}
	if f := r.Failure; f != nil {
		out.Failure = &rowFailureJSON{Rule: string(f.Rule), Message: f.Message, Line: f.Line}
	}
	if f := r.Refusal; f != nil {
		out.Refusal = &refusalJSON{
			Line: f.Line, Size: f.Size, Cause: string(f.Cause), NeedBytes: f.Need, FreeBytes: f.Free, LargestHoleBytes: f.LargestHole,
		}
	}
	return out
}

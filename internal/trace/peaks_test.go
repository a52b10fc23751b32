package trace

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// The opcodes of Python's values.

func pyText(s string) string { return fmt.Sprintf("U%c%s", len(s), s) }
func pyInt(n int) string     { return "J" + string(binary.LittleEndian.AppendUint32(nil, uint32(n))) }

func pyList(items ...string) string { return "](" + strings.Join(items, "") + "e" }

func pyDict(keysAndValues ...string) string {
	text := "}("
	for pair := range slices.Chunk(keysAndValues, 2) {
		text += pyText(pair[0]) + pair[1]
	}
	return text + "u"
}

func snapshotOf(keysAndValues ...string) string { return "\x80\x02" + pyDict(keysAndValues...) + "." }

func segmentOf(device, address, size int, blocks ...string) string {
	return pyDict("device", pyInt(device), "address", pyInt(address), "total_size", pyInt(size), "blocks", pyList(blocks...))
}

func blockOf(address, size int, state string) string {
	return pyDict("address", pyInt(address), "size", pyInt(size+7), "requested_size", pyInt(size), "state", pyText(state))
}

type action struct {
	name          string
	address, size int
}

func historyOf(actions []action, skipped ...string) string {
	var entries []string
	for _, a := range actions {
		if !slices.Contains(skipped, a.name) {
			entries = append(entries, entry(a.name, pyInt(a.address), pyInt(a.size)))
		}
	}
	return pyList(entries...)
}

// In this run, a block of 100 is there throughout and one of 40 is freed. A second segment is made twice.
var (
	someRun = []action{
		{"alloc", 1200, 10}, {"free_requested", 1100, 40}, {"free_completed", 1100, 40},
		{"segment_alloc", 5000, 600}, {"alloc", 5000, 500}, {"oom", 0, 9000}, {"free_requested", 5000, 500}, {"free_completed", 5000, 500}, {"segment_free", 5000, 600},
		{"segment_alloc", 5000, 600}, {"alloc", 5000, 300}, {"free_requested", 5000, 300}, {"free_completed", 5000, 300}, {"segment_free", 5000, 600}, {"snapshot", 0, 0},
	}
	itsSegments = pyList(segmentOf(0, 1000, 400, blockOf(1000, 100, "active_allocated"), blockOf(1100, 40, "inactive"), blockOf(1200, 10, "active_allocated")))
)

func skipping(skipped ...string) string {
	return snapshotOf("segments", itsSegments, "device_traces", pyList(historyOf(someRun, skipped...)))
}

// peaks spells out what was recorded beside the counts, and the events with the earlier blocks.
func peaks(t *Trace) string {
	var devices []string
	for _, d := range t.Devices {
		_, played, _ := strings.Cut(summary(&Trace{Devices: []*Device{d.WithEarlier()}}), "peak ")
		devices = append(devices, fmt.Sprintf("%s live %d allocated %d reserved %d earlier %d failed %v played %s",
			d.Name, d.PeakLive, d.PeakAllocated, d.PeakReserved, d.EarlierBytes, d.OutOfMemory, played))
	}
	return strings.Join(devices, " | ")
}

func checkPeaks(t *testing.T, samples []sample) {
	for _, s := range samples {
		t.Run(s.name, func(t *testing.T) {
			got, err := Read(t.Context(), "f", strings.NewReader(s.text))
			if err != nil || s.err != "" {
				s.check(t)
			} else if peaks(got) != s.want || !slices.EqualFunc(got.Warnings, s.warnings, strings.Contains) {
				t.Errorf("got  %s, warning of %q\nwant %s, warning of %q", peaks(got), got.Warnings, s.want, s.warnings)
			}
		})
	}
}

func TestASnapshotWithoutEachAction(t *testing.T) {
	const played = "played 610: +0:100 +1:40 +2:10 -1 +1:500 -1 +1:300 -1"
	want := func(reserved int, failed string) string {
		return fmt.Sprintf("cuda:0 live 510 allocated 610 reserved %d earlier 140 failed [%s] %s", reserved, failed, played)
	}
	segments := []string{"lacks entries of its segments"}
	checkPeaks(t, []sample{
		{name: "none", text: skipping(), want: want(1000, "{9000 6}")},
		{name: "free_requested", text: skipping("free_requested"), want: want(1000, "{9000 5}")},
		{name: "free_completed", text: skipping("free_completed"), want: want(1000, "{9000 5}")},
		{name: "oom and snapshot", text: skipping("oom", "snapshot"), want: want(1000, "")},
		{name: "segment_alloc", text: skipping("segment_alloc"), want: want(1000, "{9000 5}"), warnings: segments},
		{name: "segment_free", text: skipping("segment_free"), want: want(400, "{9000 6}"), warnings: segments},
		{name: "segments", text: skipping("segment_alloc", "segment_free"), want: want(400, "{9000 5}"), warnings: segments},
		{
			name: "alloc", text: skipping("alloc"), warnings: []string{"frees and no allocs"},
			want: "cuda:0 live 0 allocated 110 reserved 1000 earlier 110 failed [{9000 4}] played 110: +0:100 +1:10",
		},
		{
			name: "frees", text: skipping("free_requested", "free_completed"), warnings: []string{"handed out again", "no entry of a free"},
			want: "cuda:0 live 510 allocated 110 reserved 1000 earlier 100 failed [{9000 4}] played 610: +0:100 +1:10 +2:500 -2 +2:300",
		},
		{name: "blocks", text: skipping("alloc", "free_requested", "free_completed", "oom"), err: "skip_actions"},
	})
}

func TestTheFinalStateOfASnapshot(t *testing.T) {
	oneDevice := func(segment string, actions ...action) string {
		return snapshotOf("segments", pyList(segment), "device_traces", pyList(historyOf(actions)))
	}
	host := historyOf([]action{{"segment_alloc", 64, 64}, {"alloc", 64, 64}})
	hostSegments := pyList(segmentOf(-1, 64, 64, blockOf(64, 64, "active_allocated")), segmentOf(-1, 128, 32, blockOf(128, 32, "active_allocated")))
	const wantHost = "host live 64 allocated 96 reserved 96 earlier 32 failed [] played 96: +0:32 +1:64"
	checkPeaks(t, []sample{
		{name: "only pinned memory", text: snapshotOf("device_traces", pyList(pyList()), "host_traces", host, "host_segments", hostSegments), want: wantHost},
		{name: "no device_traces", text: snapshotOf("host_traces", host, "host_segments", hostSegments), want: wantHost},
		{name: "nested host_traces", text: snapshotOf("host_traces", pyList(host)), err: "host_traces: entry 1: it has no action"},
		{
			name: "each device has its own segments",
			text: snapshotOf("segments", pyList(segmentOf(0, 8, 99, blockOf(8, 9, "active_allocated")), segmentOf(1, 8, 50)), "host_traces", pyList(),
				"device_traces", pyList(pyList(), historyOf([]action{{"alloc", 8, 5}, {"free_completed", 8, 5}}))),
			want: "cuda:1 live 5 allocated 5 reserved 50 earlier 0 failed [] played 5: +0:5 -0",
		},
		{
			name: "only frees, of blocks that lay apart", text: oneDevice(segmentOf(0, 8, 99), action{"free_completed", 50, 7}, action{"free_completed", 8, 42}),
			want: "cuda:0 live 0 allocated 49 reserved 99 earlier 49 failed [] played 49: +0:42 +1:7 -1 -0",
		},
		{
			name: "a free that waits for a stream",
			text: oneDevice(segmentOf(0, 8, 99, blockOf(8, 5, "active_pending_free")), action{"alloc", 8, 5}, action{"free_requested", 8, 5}, action{"free_completed", 20, 3}),
			want: "cuda:0 live 5 allocated 8 reserved 99 earlier 3 failed [] played 8: +0:3 +1:5 -0",
		},
		{
			name: "and is the only one",
			text: oneDevice(segmentOf(0, 8, 99, blockOf(8, 5, "active_pending_free"), blockOf(20, 3, "active_allocated")),
				action{"alloc", 8, 5}, action{"free_requested", 8, 5}, action{"alloc", 20, 3}),
			want: "cuda:0 live 8 allocated 8 reserved 99 earlier 0 failed [] played 8: +0:5 +1:3",
		},
		{
			name: "and is not counted twice without free_completed",
			text: oneDevice(segmentOf(0, 8, 99, blockOf(8, 5, "active_pending_free")),
				action{"alloc", 8, 2}, action{"free_requested", 8, 2}, action{"alloc", 8, 5}, action{"free_requested", 8, 5}),
			want: "cuda:0 live 5 allocated 5 reserved 99 earlier 0 failed [] played 5: +0:2 -0 +0:5 -0",
		},
		{
			name: "expandable segments",
			text: oneDevice(segmentOf(0, 8, 20), action{"segment_map", 28, 60}, action{"alloc", 8, 70}, action{"free_completed", 8, 70}, action{"segment_unmap", 28, 60}),
			want: "cuda:0 live 70 allocated 70 reserved 80 earlier 0 failed [] played 70: +0:70 -0",
		},
		{
			name: "blocks without an address or a requested size",
			text: oneDevice(segmentOf(0, 8, 99, slices.Repeat([]string{pyDict("size", pyInt(16), "state", pyText("active_allocated"))}, 2)...), action{"alloc", 24, 5}),
			want: "cuda:0 live 5 allocated 21 reserved 99 earlier 16 failed [] played 21: +0:16 +1:5",
		},
	})
}

func TestThePeaksOfAProfile(t *testing.T) {
	change := func(ts string, address, bytes int, totals string) string {
		return memory(ts, fmt.Sprintf(`"Device Type": 1, "Device Id": 0, "Addr": %d, "Bytes": %d%s`, address, bytes, totals))
	}
	totals := func(allocated, reserved int) string {
		return fmt.Sprintf(`, "Total Allocated": %d, "Total Reserved": %d`, allocated, reserved)
	}
	checkPeaks(t, []sample{
		{
			name: "the totals hold more than the events",
			text: events(change("3", 64, 30, totals(140, 400)), change("1", 8, 10, totals(130, 200)), change("2", 32, -20, totals(110, 200)),
				strings.Replace(change("4", 0, 7000, totals(999, 999)), "[memory]", "[OutOfMemory]", 1), memory("5", onCPU+`"Bytes": 4`)),
			want: "cpu live 4 allocated 0 reserved 0 earlier 0 failed [] played 4: +0:4 | " +
				"cuda:0 live 40 allocated 140 reserved 400 earlier 120 failed [{7000 5}] played 140: +0:100 +1:20 +2:10 -1 +1:30",
		},
		{
			name: "no totals", text: events(change("1", 8, 10, ""), change("2", 32, -20, "")),
			want: "cuda:0 live 10 allocated 0 reserved 0 earlier 20 failed [] played 30: +0:20 +1:10 -0",
		},
		{
			name: "a total that is no number", text: events(change("1", 8, 10, `, "Total Allocated": -5, "Total Reserved": "n/a"`)),
			want: "cuda:0 live 10 allocated 0 reserved 0 earlier 0 failed [] played 10: +0:10", warnings: []string{`line 2: left out a figure: "Total Reserved"`},
		},
	})
}

func TestALogKeepsTheSizeOfAFailedRequest(t *testing.T) {
	checkPeaks(t, []sample{{
		name: "mtrace", text: "+ 0x10 0x8\n+ (nil) 0x100\n",
		want: "cpu live 8 allocated 0 reserved 0 earlier 0 failed [{256 2}] played 8: +0:8",
	}})
}

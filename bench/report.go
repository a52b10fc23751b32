package main

import (
	"fmt"
	"math"
	"strings"
)

// A report is a table of headlines, and then a table for each group.
type report struct{ headlines, details strings.Builder }

func (r *report) String() string {
	var text strings.Builder
	heading(&text, "What", "Beside", "Goal", "Measured", "Met")
	return text.String() + r.headlines.String() + r.details.String()
}

func row(text *strings.Builder, cells ...string) {
	fmt.Fprintf(text, "| %s |\n", strings.Join(cells, " | "))
}

func heading(text *strings.Builder, cells ...string) {
	row(text, cells...)
	fmt.Fprintf(text, "|%s\n", strings.Repeat("---|", len(cells)))
}

func verdict(met bool) string {
	if met {
		return "yes"
	}
	return "no"
}

// addTimes takes nanoseconds by workload and contestant.
func (r *report) addTimes(g group, times [][]float64) {
	fmt.Fprintf(&r.details, "\nNanoseconds per %s, and in brackets the peer's time over ours:\n\n", g.unit)
	titles := []string{"Workload"}
	for _, c := range g.contestants() {
		titles = append(titles, c.title)
	}
	heading(&r.details, titles...)
	logs, summed := make([]float64, len(g.peers)), 0
	for i, w := range g.workloads {
		ours := times[i][0]
		cells := []string{w.name, fmt.Sprintf("%.1f", ours)}
		for j, theirs := range times[i][1:] {
			cells = append(cells, fmt.Sprintf("%.1f (%.2f)", theirs, theirs/ours))
			if w.source&g.summed != 0 {
				logs[j] += math.Log(theirs / ours)
			}
		}
		if w.source&g.summed != 0 {
			summed++
		}
		row(&r.details, cells...)
	}
	if summed == 0 {
		return
	}
	for j, peer := range g.peers {
		row(&r.headlines, append([]string{g.what, peer.title}, peer.goal.judge(math.Exp(logs[j]/float64(summed)))...)...)
	}
}

// judge returns the cells Goal, Measured and Met, for ours being speedup times as fast.
func (g goal) judge(speedup float64) []string {
	measured := fmt.Sprintf("%.2f times as fast", speedup)
	if speedup < 1 {
		measured = fmt.Sprintf("%.2f times its time", 1/speedup)
	}
	switch {
	case g.faster != 0:
		return []string{fmt.Sprintf("%g times as fast", g.faster), measured, verdict(speedup >= g.faster)}
	case g.slower != 0:
		return []string{fmt.Sprintf("at most %g times its time", g.slower), measured, verdict(1/speedup <= g.slower)}
	}
	return []string{"none", measured, ""}
}

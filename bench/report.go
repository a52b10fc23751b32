package main

import (
	"fmt"
	"math"
	"strconv"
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

// noise is how far the median of a time commonly varies between runs.
const noise = 0.14

// figure writes a time, or a ratio of times, with the two digits that the noise allows.
func figure(x float64) string {
	rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.1e", x), 64) // what Sprintf wrote always parses
	return strconv.FormatFloat(rounded, 'f', max(0, 1-int(math.Floor(math.Log10(rounded)))), 64)
}

// timedVerdict judges a speedup against the least that meets its goal.
func timedVerdict(speedup, least float64) string {
	if max(speedup/least, least/speedup) < 1+noise {
		return verdict(speedup >= least) + ", within noise"
	}
	return verdict(speedup >= least)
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
	logs, count := make([]float64, len(g.peers)), 0
	for i, w := range g.workloads {
		ours := times[i][0]
		cells := []string{w.name, figure(ours)}
		for j, theirs := range times[i][1:] {
			cells = append(cells, fmt.Sprintf("%s (%s)", figure(theirs), figure(theirs/ours)))
			if w.source&g.headline != 0 {
				logs[j] += math.Log(theirs / ours)
			}
		}
		if w.source&g.headline != 0 {
			count++
		}
		row(&r.details, cells...)
	}
	if count == 0 {
		return
	}
	for j, peer := range g.peers {
		row(&r.headlines, append([]string{g.what, peer.title}, peer.goal.judge(math.Exp(logs[j]/float64(count)))...)...)
	}
}

// judge returns the cells Goal, Measured and Met, for ours being speedup times as fast.
func (g goal) judge(speedup float64) []string {
	measured := figure(speedup) + " times as fast"
	if speedup < 1 {
		measured = figure(1/speedup) + " times its time"
	}
	switch {
	case g.faster != 0:
		return []string{fmt.Sprintf("%g times as fast", g.faster), measured, timedVerdict(speedup, g.faster)}
	case g.slower != 0:
		return []string{fmt.Sprintf("at most %g times its time", g.slower), measured, timedVerdict(speedup, 1/g.slower)}
	}
	return []string{"none", measured, ""}
}

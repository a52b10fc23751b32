package main

import (
	"cmp"
	"slices"
	"time"
)

func (c *cell) finds() []result {
	return slices.DeleteFunc(slices.Clone(c.tries), func(r result) bool { return !r.Found })
}

// median returns the upper median, or zero.
func median[T cmp.Ordered](values []T) (middle T) {
	if slices.Sort(values); len(values) > 0 {
		middle = values[len(values)/2]
	}
	return middle
}

// A score is what a cell's finds come to.
type score struct {
	cpu          time.Duration // median
	steps        int           // median; 0 if none was shrunk
	longest      int
	ratio, worst float64 // of the steps to the shortest known script: the median and the largest
}

func (c *cell) score() score {
	var times []time.Duration
	var steps []int
	var ratios []float64
	for _, r := range c.finds() {
		if times = append(times, r.CPU); r.Steps > 0 {
			steps, ratios = append(steps, r.Steps), append(ratios, float64(r.Steps)/float64(c.defect.ShortestFor(r.Rule)))
		}
	}
	return score{median(times), median(steps), slices.Max(append(steps, 0)), median(ratios), slices.Max(append(ratios, 0))}
}

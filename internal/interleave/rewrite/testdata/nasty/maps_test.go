package nasty

import (
	"maps"
	"math"
	"slices"
	"sync"
	"testing"

	"example.com/old"
)

func total[M ~map[K]V, K comparable, V ~int](m M, extra K) (sum V) {
	m[extra]++
	for _, v := range m {
		sum += v
	}
	return sum
}

func TestRangeAssigns(t *testing.T) {
	b, keys, i := &box{}, make([]string, 2), 0
	for b.text, b.value = range (table{"a": 1}) {
	}
	for keys[i], i = range map[string]int{"b": 1} {
		i := 5
		_ = i
	}
	for _, b.n = range map[any]int{nil: 3} {
	}
	for b.m = range filled(4, 5) {
	}
	for b.text = range table(nil) {
	}
	for _ = range filled(1) {
	}
	for keys[ // the last
	1] = range (table{"c": 0}) {
	}
	locks := map[*sync.Mutex]int{}
	for locks[new(sync.Mutex)] = range filled(1, 2) {
	}
	want(t, "a 1 [b c] 1 3 5 2 3", b.text, b.value, keys, i, b.n, b.m, len(locks), total(table{"a": 2}, "b"))
}

func TestRangeSeesChanges(t *testing.T) {
	m, seen := map[int]int{1: 1, 2: 1, 3: 1}, []int{}
	for k, v := range m {
		if seen = append(seen, v); v == 1 {
			m[k%3+1] = 2
			delete(m, (k+1)%3+1)
		}
	}
	for m := range m {
		_ = m
	}
	want(t, "[1 2]", seen)
}

func TestNaNKeys(t *testing.T) {
	m, turns := map[any]int{math.NaN(): 1, [1]float64{math.NaN()}: 2, 0.0: 3}, 0
	want(t, "[1 2 3]", slices.Sorted(maps.Values(m)))
	for range m {
		turns++
		clear(m)
	}
	m = map[any]int{math.NaN(): 1, [1]float64{math.NaN()}: 1}
	for _, v := range m {
		if v == 1 {
			turns++
			clear(m)
			m[0] = 0
		}
	}
	want(t, "2", turns)
	if panicOf(func() { m[any(turns)], m[any([]int{})] = 1, 2 }) == nil || m[turns] != 1 {
		t.Error("the first store comes before the panic of the second")
	}
}

// This would take minutes if a range began by copying the map.
func TestTakingAnyKeyIsQuick(t *testing.T) {
	m := map[int]bool{}
	for i := range 1 << 18 {
		m[i] = true
	}
	for range 1 << 16 {
		for range m {
			break
		}
	}
}

func TestLoopVariables(t *testing.T) {
	var seen []*int
	b := &box{n: 2, m: 1}
	for i := 0; i < b.n; i += b.m {
		seen = append(seen, &i)
	}
	for k := range map[int]int{1: 1, 2: 2} {
		seen = append(seen, &k)
	}
	for v := range filled(1, 2) {
		seen = append(seen, &v)
	}
	want(t, "0 1 3 1 2", *seen[0], *seen[1], *seen[2]+*seen[3], *seen[4], *seen[5])
	counted, slice, mapped, channel := old.Shared()
	want(t, "true true true true", counted, slice, mapped, channel)
}

package hook

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"sync"
)

// In a run a map has a fixed order: that of its keys if they are numbers or strings, and otherwise that in
// which they were first stored.

// ordered gives a key that is being stored its place, if it may hold an address.
func ordered[K any](key K) K {
	if s := current(); s != nil && reflect.TypeFor[K]().Kind() > reflect.Complex128 && reflect.TypeFor[K]().Kind() != reflect.String {
		if run := stateOf(s); run.keys[key] == 0 {
			put(&run.keys, any(key), len(run.keys)+1)
		}
	}
	return key
}

// compareKeys takes any, since a map's keys may have any comparable types.
func (run *runState) compareKeys(a, b any) int {
	switch x, y := reflect.ValueOf(a), reflect.ValueOf(b); {
	case x.Kind() != y.Kind():
		return cmp.Compare(x.Kind(), y.Kind())
	case x.CanInt():
		return cmp.Compare(x.Int(), y.Int())
	case x.CanUint():
		return cmp.Compare(x.Uint(), y.Uint())
	case x.Kind() == reflect.String:
		return cmp.Compare(x.String(), y.String())
	case run.keys[a] != run.keys[b]:
		return cmp.Compare(run.keys[a], run.keys[b])
	}
	return cmp.Compare(fmt.Sprintf("%#v", a), fmt.Sprintf("%#v", b))
}

type entry[K, V any] struct {
	key   K
	value V
}

func entries[K, V any](s Scheduler, all iter.Seq2[K, V]) (list []entry[K, V]) {
	for key, value := range all {
		list = append(list, entry[K, V]{key, value})
	}
	if len(list) > 1 {
		run := stateOf(s)
		slices.SortFunc(list, func(a, b entry[K, V]) int { return run.compareKeys(a.key, b.key) })
	}
	return list
}

// A MapRange replaces a range over a map. In a run it leaves out the keys that are added meanwhile, as Go allows.
type MapRange[K comparable, V any] struct {
	m    map[K]V
	left []entry[K, V]
	real *reflect.MapIter // outside a run
}

// RangeMap returns the range, and values for declaring the loop's variables.
func RangeMap[K comparable, V any](m map[K]V) (_ *MapRange[K, V], key K, value V) {
	if s := current(); s != nil {
		return &MapRange[K, V]{m: m, left: entries(s, maps.All(m))}, key, value
	}
	return &MapRange[K, V]{real: reflect.ValueOf(m).MapRange()}, key, value
}

// Next sets the next key and value, and reports whether there was one.
func (r *MapRange[K, V]) Next(key *K, value *V) bool {
	if r.real != nil && r.real.Next() {
		reflect.ValueOf(key).Elem().SetIterKey(r.real)
		reflect.ValueOf(value).Elem().SetIterValue(r.real)
		return true
	}
	for len(r.left) > 0 {
		use(0, "map", reflect.ValueOf(r.m), false)
		e := r.left[0]
		r.left = r.left[1:]
		if now, ok := r.m[e.key]; ok {
			*key, *value = e.key, now
			return true
		}
		if same := e.key; same != e.key && len(r.m) > 0 { // no lookup finds a NaN, and only clear removes it
			*key, *value = e.key, e.value
			return true
		}
	}
	return false
}

// All replaces maps.All.
func All[M ~map[K]V, K comparable, V any](m M) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for r, key, value := RangeMap(m); r.Next(&key, &value) && yield(key, value); {
			continue
		}
	}
}

// Keys replaces maps.Keys.
func Keys[M ~map[K]V, K comparable, V any](m M) iter.Seq[K] {
	return func(yield func(K) bool) { All(m)(func(key K, _ V) bool { return yield(key) }) }
}

// Values replaces maps.Values.
func Values[M ~map[K]V, K comparable, V any](m M) iter.Seq[V] {
	return func(yield func(V) bool) { All(m)(func(_ K, value V) bool { return yield(value) }) }
}

// A Map replaces sync.Map.
type Map struct{ syncMap }

type syncMap = sync.Map

// Store is that of sync.Map.
func (m *Map) Store(key, value any) { m.syncMap.Store(ordered(key), value) }

// LoadOrStore is that of sync.Map.
func (m *Map) LoadOrStore(key, value any) (actual any, loaded bool) {
	return m.syncMap.LoadOrStore(ordered(key), value)
}

// Swap is that of sync.Map.
func (m *Map) Swap(key, value any) (previous any, loaded bool) {
	return m.syncMap.Swap(ordered(key), value)
}

// Range is that of sync.Map.
func (m *Map) Range(f func(key, value any) bool) {
	s := current()
	if s == nil {
		m.syncMap.Range(f)
		return
	}
	for _, e := range entries(s, m.syncMap.Range) {
		if value, ok := m.Load(e.key); ok && !f(e.key, value) {
			return
		}
	}
}

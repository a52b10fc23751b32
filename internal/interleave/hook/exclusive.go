package hook

import (
	"reflect"
	"slices"
)

// Maps and the standard library's containers have no hooks inside, so no schedule could show one half changed.
// A goroutine that is about to change one therefore stops, and if another then comes to use it, they race.

// use comes straight before a use of the map or container at an address.
func use(site uint32, what string, object reflect.Value, writes bool) {
	s := current()
	if s == nil || object.IsNil() {
		return
	}
	run, address := stateOf(s), object.Pointer()
	if slices.Contains(run.changing, address) {
		panic("data race: this goroutine uses a " + what + " while another is changing it")
	}
	if writes {
		run.changing = append(run.changing, address)
		defer func() {
			run.changing = slices.DeleteFunc(run.changing, func(other uintptr) bool { return other == address })
		}()
		s.Access(site)
	}
}

// Lookup turns m[k] into m[Lookup(m)(k)]. There are two calls so that k need only be assignable to K.
func Lookup[K comparable, V any](m map[K]V) func(K) K {
	return func(key K) K {
		use(0, "map", reflect.ValueOf(m), false)
		return key
	}
}

// Store is Lookup for a key that is stored or deleted.
func Store[K comparable, V any](site uint32, m map[K]V) func(K) K {
	return func(key K) K {
		use(site, "map", reflect.ValueOf(m), true)
		return ordered(key)
	}
}

// Container wraps the receiver of a container's method.
func Container[T any](site uint32, writes bool, p *T) *T {
	use(site, reflect.TypeFor[T]().String(), reflect.ValueOf(p), writes)
	return p
}

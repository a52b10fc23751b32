package constants

import (
	"reflect"
	"slices"
)

// maxNesting ends the descent into values that refer to themselves.
const maxNesting = 8

// Entries returns the code addresses of the functions in values: funcs, and the func fields of structs,
// pointers to structs and slices of structs. Each comes once, and nil functions not at all. The values
// are of any type because each kind of target has its own struct.
func Entries(values ...any) []uintptr {
	var entries []uintptr
	for _, v := range values {
		entries = appendEntries(entries, reflect.ValueOf(v), maxNesting)
	}
	return entries
}

func appendEntries(entries []uintptr, v reflect.Value, nesting int) []uintptr {
	if nesting == 0 {
		return entries
	}
	switch v.Kind() {
	case reflect.Func:
		if !v.IsNil() && !slices.Contains(entries, v.Pointer()) {
			entries = append(entries, v.Pointer())
		}
	case reflect.Pointer, reflect.Interface:
		// Behind an unexported field lies state that another goroutine may be changing.
		if v.CanInterface() {
			entries = appendEntries(entries, v.Elem(), nesting-1)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			entries = appendEntries(entries, v.Field(i), nesting-1)
		}
	case reflect.Slice, reflect.Array:
		switch v.Type().Elem().Kind() {
		case reflect.Func, reflect.Pointer, reflect.Interface, reflect.Struct:
			for i := range v.Len() {
				entries = appendEntries(entries, v.Index(i), nesting-1)
			}
		}
	}
	return entries
}

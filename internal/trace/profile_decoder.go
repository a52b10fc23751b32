package trace

import (
	"bytes"
	"encoding/json"
	"reflect"
)

// An eventDecoder decodes one event after another into the same memory.
type eventDecoder struct {
	text    bytes.Reader
	decoder *json.Decoder
	event   profileEvent
	fields  []*json.RawMessage // all of event's
}

func newEventDecoder() *eventDecoder {
	d := new(eventDecoder)
	d.decoder, d.fields = json.NewDecoder(&d.text), rawFields(reflect.ValueOf(&d.event).Elem())
	return d
}

// rawFields finds the fields of a struct, so that no list of them has to be kept in step with it.
func rawFields(v reflect.Value) (fields []*json.RawMessage) {
	if raw, ok := v.Addr().Interface().(*json.RawMessage); ok {
		return append(fields, raw)
	}
	for i := range v.NumField() {
		fields = append(fields, rawFields(v.Field(i))...)
	}
	return fields
}

// decode reports whether text is valid JSON. If it may be a memory event, it also returns its fields,
// which last until the next call.
func (d *eventDecoder) decode(text []byte) (_ *profileEvent, valid bool) {
	if !bytes.HasPrefix(text, []byte("{")) || !mayBeOfMemory(text) {
		return nil, json.Valid(text)
	}
	for _, field := range d.fields {
		*field = (*field)[:0]
	}
	d.text.Reset(text)
	if d.decoder.Decode(&d.event) == nil {
		return &d.event, true
	}
	// A value of the wrong type leaves its fields empty, which matters only in a memory event.
	d.decoder = json.NewDecoder(&d.text) // it does not go on after a mistake
	return &d.event, json.Valid(text)
}

// mayBeOfMemory saves decoding most events.
func mayBeOfMemory(event []byte) bool {
	return bytes.Contains(event, []byte("emory]")) || bytes.Contains(event, []byte(`ytes"`)) || bytes.Contains(event, []byte(`\u`))
}

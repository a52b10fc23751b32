package trace

import "encoding/json"

// A profileEvent keeps its fields as text, because events of other kinds give them other types.
type profileEvent struct {
	Name json.RawMessage `json:"name"`
	Time json.RawMessage `json:"ts"`
	Pid  json.RawMessage `json:"pid"`
	Args struct {
		Type  json.RawMessage `json:"Device Type"`
		ID    json.RawMessage `json:"Device Id"`
		Addr  json.RawMessage `json:"Addr"`
		Bytes json.RawMessage `json:"Bytes"`

		// The device's totals after the event. Older versions write neither.
		Allocated json.RawMessage `json:"Total Allocated"`
		Reserved  json.RawMessage `json:"Total Reserved"`
	} `json:"args"`
}

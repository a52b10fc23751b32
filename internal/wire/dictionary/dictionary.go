// Package dictionary has the byte strings that a fuzzer should put into its inputs.
//
// libFuzzer reads them from a file. go-fuzz takes none, but collects the string literals of the packages
// that it instruments. That is why these are literals, and in a package apart from wire.
package dictionary

import "fmt"

// Generated makes any input that holds it stand for runs of the default engine.
const Generated = "\xb1Run!"

// Words are Generated, and records that take a target far in a few bytes.
var Words = []string{
	Generated,
	"\xb2\x00",                 // the least capacity
	"\xb1\x00\x00",             // the largest
	"\xc0\x03\xb6\xb7",         // fill it to the last byte
	"\xd0\x00\x00\x01\xb6",     // give all back, oldest first
	"\xd0\x00\x00\x06\xb8\x38", // give back every second one
	"\xca\x00\x00\x00\x00\x0d", // one more than the widest hole
	"\xc8\xed\x04",             // just fit a hole, and grow into the next
	"\xc7",                     // the top of the type
	"\xc0\x1f\xd0\xba\x38",     // take and give back, past an 8-bit count
	"\xb8\x47",                 // the last move a thousand times
}

// File returns Words as libFuzzer's -dict reads them.
func File() []byte {
	var text []byte
	for _, word := range Words {
		text = append(text, '"')
		for _, b := range []byte(word) {
			text = fmt.Appendf(text, `\x%02x`, b)
		}
		text = append(text, "\"\n"...)
	}
	return text
}

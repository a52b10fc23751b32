package wire

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// goHeader opens a file of `go test -fuzz`, in its cache and in testdata/fuzz. go-fuzz and libFuzzer
// store inputs bare.
const goHeader = "go test fuzz v"

// IsGoFile reports whether a file is meant to be in the format of `go test -fuzz`. Any bytes are a
// bare input, so one whose first line an editor has spoilt would otherwise pass for that.
func IsGoFile(file []byte) bool {
	_, second, _ := bytes.Cut(file, []byte("\n"))
	return bytes.HasPrefix(file, []byte(goHeader)) || bytes.HasPrefix(second, []byte(`[]byte("`))
}

// FromGoFile returns the input in a file of `go test -fuzz`, which must hold one []byte.
func FromGoFile(file []byte) ([]byte, error) {
	header, value, _ := strings.Cut(string(file), "\n")
	if header = strings.TrimSpace(header); header != goHeader+"1" {
		return nil, fmt.Errorf("the first line is %.40q, and only %q can be read", header, goHeader+"1")
	}
	quoted, opened := strings.CutPrefix(strings.TrimSpace(value), "[]byte(")
	quoted, closed := strings.CutSuffix(quoted, ")")
	data, err := strconv.Unquote(strings.TrimSpace(quoted))
	if !opened || !closed || err != nil {
		return nil, errors.New(`an input of fuzz.Native is one line of the form []byte("..."), and this is not`)
	}
	return []byte(data), nil
}

// ToGoFile returns the file in which `go test -fuzz` would store an input.
func ToGoFile(data []byte) []byte { return fmt.Appendf(nil, "%s1\n[]byte(%q)\n", goHeader, data) }

// FileName names a file by its contents, as `go test -fuzz` does, so that a folder holds each once.
func FileName(file []byte) string {
	sum := sha256.Sum256(file)
	return hex.EncodeToString(sum[:8])
}

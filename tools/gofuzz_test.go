//go:build tools

// Package tools keeps go-fuzz among the module's requirements when it is tidied: go-fuzz-build links
// this package into whatever it instruments. The commands themselves are in fuzz.mod, since they
// need golang.org/x/tools.
package tools

import _ "github.com/dvyukov/go-fuzz/go-fuzz-dep"

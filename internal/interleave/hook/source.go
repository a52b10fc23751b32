package hook

import "embed"

// SourceFile is the one file that a copy of this package leaves out.
const SourceFile = "source.go"

// Source has the package's files.
//
//go:embed *.go
var Source embed.FS

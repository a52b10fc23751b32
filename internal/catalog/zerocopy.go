package catalog

import (
	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/kinds/tables"
	"github.com/allocheck/allocheck/props"
)

func init() {
	register(Entry{
		Name: "zerocopy", About: "the zero-copy table on the mock device, against copy in, run, copy out",
		Target: props.Target(handle.Wrap(tables.ZeroCopy())),
	})
}

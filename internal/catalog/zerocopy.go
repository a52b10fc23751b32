package catalog

import (
	"github.com/allocheck/allocheck/internal/kinds/tables"
)

func init() {
	register(Entry{
		Name: "zerocopy", About: "the zero-copy table on the mock device, against copy in, run, copy out",
		Target: wrap(tables.ZeroCopy()),
	})
}

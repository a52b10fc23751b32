module github.com/allocheck/allocheck

go 1.25.0

// Whoever imports a package of ours gets these as lower bounds, so each is the oldest that works.
require (
	github.com/anishathalye/porcupine v1.3.0 // for Model.Hash
	github.com/dvyukov/go-fuzz v0.0.0-20240924070022-e577bee5275c
	github.com/ebitengine/purego v0.11.0 // before it, each call allocates, which disturbs timings, and a thread that exits may crash
	github.com/leanovate/gopter v0.2.9 // the next requires x/sync, through its tests' libraries
	github.com/spf13/cobra v1.9.1 // for Completion
	github.com/spf13/pflag v1.0.6
	golang.org/x/arch v0.1.0
	golang.org/x/sys v0.1.0
	golang.org/x/term v0.1.0
	golang.org/x/text v0.3.8 // it fixes CVE-2020-14040 and CVE-2022-32149; from v0.16.0 it requires x/sync
	pgregory.net/rapid v1.3.0 // for the RAPID_ variables
)

require github.com/inconshreveable/mousetrap v1.1.0 // indirect

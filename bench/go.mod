module github.com/allocheck/allocheck/bench

go 1.26.0

replace github.com/allocheck/allocheck => ../

tool golang.org/x/perf/cmd/benchstat

require (
	github.com/dgraph-io/ristretto/v2 v2.4.2
	github.com/allocheck/allocheck v0.0.0
	modernc.org/memory v1.13.2
	pgregory.net/rapid v1.3.0
)

require (
	github.com/aclements/go-moremath v0.0.0-20210112150236-f10218a38794 // indirect
	github.com/anishathalye/porcupine v1.3.1 // indirect
	github.com/cespare/xxhash/v2 v2.3.0 // indirect
	github.com/dustin/go-humanize v1.0.1 // indirect
	golang.org/x/arch v0.1.0 // indirect
	golang.org/x/perf v0.0.0-20260908200009-22c9c6c9d4da // indirect
	golang.org/x/sys v0.51.0 // indirect
	golang.org/x/text v0.45.0 // indirect
)

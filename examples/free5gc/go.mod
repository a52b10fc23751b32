module github.com/allocheck/allocheck/examples/free5gc

go 1.26.2

require (
	github.com/free5gc/util v1.4.0
	github.com/allocheck/allocheck v0.0.0
)

require (
	github.com/anishathalye/porcupine v1.3.0 // indirect
	github.com/pkg/errors v0.9.1 // indirect
	golang.org/x/arch v0.8.0 // indirect
	golang.org/x/sys v0.38.0 // indirect
	golang.org/x/text v0.31.0 // indirect
)

replace github.com/allocheck/allocheck => ../../

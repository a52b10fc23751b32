package corpusdir

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime/coverage"
)

// Instrumented reports whether this program was built with -cover -covermode=atomic. Minimise then
// goes by the code that a script reaches, as well as by what the harness sees.
func Instrumented() bool { return coverage.ClearCounters() == nil }

func clearCoverage() { Instrumented() }

// readCoverage adds the blocks of code that have run since clearCoverage.
func readCoverage(features map[feature]bool) error {
	var file bytes.Buffer
	if coverage.WriteCounters(&file) != nil {
		return nil //nolint:nilerr // the program is not instrumented
	}
	if err := parseCounters(&file, features); err != nil {
		return fmt.Errorf("this Go release writes its coverage counters in a form that cannot be read: %w", err)
	}
	return nil
}

// parseCounters reads what `go tool covdata` reads. That would take a process for each script.
func parseCounters(file *bytes.Buffer, features map[feature]bool) error {
	var head struct {
		Magic             [4]byte
		Version           uint32
		_                 [16]byte
		Flavor, BigEndian uint8
		_                 [6]byte

		Functions          uint64
		Strings, Arguments uint32
	}
	if err := binary.Read(file, binary.LittleEndian, &head); err != nil {
		return err
	}
	const varints = 2
	if string(head.Magic[:]) != "\x00cwm" || head.Version != 1 || head.Flavor != varints {
		return errors.New("unknown header")
	}
	file.Next(int(head.Strings + head.Arguments))
	var err error
	next := func() uint64 {
		n, readErr := binary.ReadUvarint(file)
		err = errors.Join(err, readErr)
		return n
	}
	for i := uint64(0); i < head.Functions && err == nil; i++ {
		blocks, pkg, function := next(), next(), next()
		for block := uint64(0); block < blocks && err == nil; block++ {
			if count := next(); count > 0 {
				features[feature{featureCode, uint32(pkg<<16 | function), uint32(block), min(bucket(count), 4) / 2}] = true
			}
		}
	}
	return err
}

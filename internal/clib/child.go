package clib

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/allocheck/allocheck/internal/isolate"
	"github.com/allocheck/allocheck/internal/machine"
)

const childKind = "library"

// childArgs is what a child is started with.
type childArgs struct {
	Options
	StepFile string // for Measure: the file that holds the steps
	Capacity uint64 // for Measure: the size of the region
}

func init() {
	isolate.Register(childKind, func(argument string) (machine.Target, error) {
		var args childArgs
		if err := json.Unmarshal([]byte(argument), &args); err != nil {
			return nil, err
		}
		lib, err := load(args.Path, args.Prefix)
		switch {
		case err != nil:
			return nil, err
		case args.StepFile != "":
			return openMeter(lib, &args)
		case lib.inRegion():
			return newRegionTarget(lib, &args.Options)
		}
		return newMallocTarget(lib, &args.Options)
	})
}

// command says how to start a child with these arguments.
func (args childArgs) command() (isolate.Command, error) {
	// The loader takes a name without a slash for that of a system library.
	info, err := os.Stat(args.Path)
	switch {
	case err == nil && !info.Mode().IsRegular():
		err = fmt.Errorf("%s is not a file", args.Path)
	case err == nil:
		args.Path, err = filepath.Abs(args.Path)
	case args.Path != "" && !strings.ContainsRune(args.Path, filepath.Separator):
		err = nil
	}
	argument, jsonErr := json.Marshal(args)
	// jemalloc needs more thread-local storage than the loader keeps for a library opened late.
	tunables := strings.TrimSuffix("glibc.rtld.optional_static_tls=65536:"+os.Getenv("GLIBC_TUNABLES"), ":")
	return isolate.Command{
		Kind: childKind, Argument: string(argument), Env: []string{"GLIBC_TUNABLES=" + tunables}, Reserves: true,
	}, errors.Join(err, jsonErr)
}

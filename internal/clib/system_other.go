//go:build !linux && !darwin

package clib

import (
	"errors"
	"fmt"
	"os"
	"runtime"
)

// Everything begins with openShared, so the rest is never reached.

var errNoLibraries = fmt.Errorf("C libraries can be checked on Linux and macOS, and this is %s: %w", runtime.GOOS, errors.ErrUnsupported)

func openShared(string) (func(string) function, error) { return nil, errNoLibraries }
func systemFunction(string) function                   { return 0 }
func (function) call(...uintptr) uintptr               { return 0 }
func isMapped(_, _ uintptr) bool                       { return false }
func mapGuarded(_, _ int) ([]byte, error)              { return nil, errNoLibraries }
func mapFile(*os.File, int) ([]byte, error)            { return nil, errNoLibraries }

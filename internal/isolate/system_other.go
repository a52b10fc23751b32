//go:build !unix

package isolate

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"
)

// Starting a child begins with sharedFile, so the rest is never reached.

var errNoChildren = fmt.Errorf("isolation needs Linux, macOS or another Unix, and this is %s: %w", runtime.GOOS, errors.ErrUnsupported)

func sharedFile(int) (*os.File, error)        { return nil, errNoChildren }
func mapShared(*os.File, int) ([]byte, error) { return nil, errNoChildren }
func unmapShared([]byte)                      {}
func inherit(...int) bool                     { return false }
func exitNow()                                { os.Exit(1) }
func requestStacks(*os.Process)               {}
func childAttributes() *syscall.SysProcAttr   { return nil }
func memoryUsage() usage                      { return usage{} }
func limitMapped(uint64)                      {}

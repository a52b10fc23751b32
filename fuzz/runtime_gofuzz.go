//go:build gofuzz

package fuzz

import (
	"os"
	"runtime"
	"strings"
	"sync"
)

// go-fuzz-build gives a program the timers of Go 1.22, under which there is no virtual clock. A setting of
// the user's own comes later, and so wins.
func init() {
	_ = os.Setenv("GODEBUG", strings.TrimSuffix("asynctimerchan=0,"+os.Getenv("GODEBUG"), ",")) // the name is valid
}

// restoreProcessors undoes go-fuzz's limit of one, under which goroutines hardly ever race.
var restoreProcessors = sync.OnceFunc(func() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.SetDefaultGOMAXPROCS()
	}
})

//go:build linux || darwin

package waiting

import "golang.org/x/sys/unix"

// shortSleep puts the thread to sleep for the shortest time that the system allows, some 60 µs on Linux.
// Unlike time.Sleep it takes real time in a bubble, and ends without help from Go's scheduler.
func shortSleep() {
	_, _ = unix.Select(0, nil, nil, nil, &unix.Timeval{Usec: 5}) // a signal only cuts it short
}

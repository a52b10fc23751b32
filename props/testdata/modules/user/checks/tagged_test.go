//go:build extra

package checks

import gate "example.com/local"

func init() { racy["tagged"] = func(n int64) semaphore { return &gate.Gate{Capacity: n} } }

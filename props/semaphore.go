package props

import (
	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/kinds/semaphores"
)

// A Semaphore is one instance of an allocator of an amount: a semaphore, a memory budget, a pool of
// connections. It has the rules of queues, with an amount for room.
//
// It needs Release, and TryAcquire or Acquire. Its other fields are Validate, Close and Extra.
// [semaphores.Semaphore] gives their types.
type Semaphore = semaphores.Semaphore

// SemaphorePromises are what a semaphore claims. The zero value claims that many goroutines may call it at
// once, that what is held never passes the capacity, and that no call fails or waits while its amount fits.
//
// MinCapacity, MaxCapacity and MaxWeight limit what it is asked, and Fair, NoCancel, SpuriousFail and
// RealTime say how it waits. [semaphores.Promises] describes each.
type SemaphorePromises = semaphores.Promises

// ForSemaphore describes a semaphore. open makes a fresh instance for each run. A description that makes
// no sense is reported when the target is first checked.
func ForSemaphore(p SemaphorePromises, open func(capacity int64) (Semaphore, error)) Target {
	return Target(handle.Wrap(semaphores.New(p, open)))
}

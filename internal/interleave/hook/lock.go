package hook

import (
	"slices"
	"sync"
)

// The locks of package sync. Each holds a real one, which a goroutine of a run takes only when it is free.
// So the locks also work between the run and the goroutines outside it.

const aLock = "a lock"

func take(s Scheduler, l sync.Locker) {
	l.Lock()
	taken(s, l, true)
}

// taken notes the result of trying a lock, and returns it.
func taken(s Scheduler, l sync.Locker, ok bool) bool {
	if ok && s != nil {
		run := stateOf(s)
		run.held = append(run.held, l)
	}
	return ok
}

// release unlocks l. The runtime would end the process if it is not locked, and a panic is easier to shrink.
func release(l sync.Locker, isFree func() bool, misuse string) {
	if s := current(); s != nil {
		run := stateOf(s)
		if i := slices.Index(run.held, l); i >= 0 {
			run.held = slices.Delete(run.held, i, i+1)
		} else if isFree() {
			panic(misuse)
		}
	}
	l.Unlock()
}

// unlockAll keeps a goroutine that was ended inside a global lock from blocking later runs.
func (run *runState) unlockAll() {
	for _, l := range run.held {
		if try, ok := l.(interface{ TryLock() bool }); ok {
			try.TryLock() // the target may have stored a new lock over it, and to unlock that is fatal
		}
		l.Unlock()
	}
}

// free reports whether try takes l, and leaves l as it was.
func free(l sync.Locker, try func() bool) bool {
	ok := try()
	if ok {
		l.Unlock()
	}
	return ok
}

// A Mutex replaces sync.Mutex.
type Mutex struct{ real sync.Mutex }

func (m *Mutex) isFree() bool { return free(&m.real, m.real.TryLock) }

// Lock is that of sync.Mutex.
func (m *Mutex) Lock() {
	s := current()
	if s != nil {
		s.Wait(aLock, m.isFree)
	}
	take(s, &m.real)
}

// TryLock is that of sync.Mutex.
func (m *Mutex) TryLock() bool { return taken(current(), &m.real, m.real.TryLock()) }

// Unlock is that of sync.Mutex.
func (m *Mutex) Unlock() { release(&m.real, m.isFree, "sync: unlock of unlocked mutex") }

// An RWMutex replaces sync.RWMutex. As there, a writer that waits keeps new readers out.
type RWMutex struct{ real sync.RWMutex }

func (m *RWMutex) isFree() bool     { return free(&m.real, m.real.TryLock) }
func (m *RWMutex) isReadable() bool { return free(m.real.RLocker(), m.real.TryRLock) }

// Lock is that of sync.RWMutex.
func (m *RWMutex) Lock() {
	s := current()
	if s != nil {
		if s.Wait(aLock, nil); !m.isFree() {
			run := stateOf(s)
			put(&run.writers, m, run.writers[m]+1)
			s.Wait(aLock, m.isFree)
			run.writers[m]--
		}
	}
	take(s, &m.real)
}

// RLock is that of sync.RWMutex.
func (m *RWMutex) RLock() {
	s, reader := current(), m.real.RLocker()
	if s != nil {
		run := stateOf(s)
		s.Wait(aLock, func() bool { return run.writers[m] == 0 && m.isReadable() })
	}
	take(s, reader)
}

// TryLock is that of sync.RWMutex.
func (m *RWMutex) TryLock() bool { return taken(current(), &m.real, m.real.TryLock()) }

// TryRLock is that of sync.RWMutex.
func (m *RWMutex) TryRLock() bool {
	s := current()
	return (s == nil || stateOf(s).writers[m] == 0) && taken(s, m.real.RLocker(), m.real.TryRLock())
}

// Unlock is that of sync.RWMutex.
func (m *RWMutex) Unlock() { release(&m.real, m.isReadable, "sync: Unlock of unlocked RWMutex") }

// RUnlock is that of sync.RWMutex.
func (m *RWMutex) RUnlock() {
	release(m.real.RLocker(), m.isFree, "sync: RUnlock of unlocked RWMutex")
}

// RLocker is that of sync.RWMutex.
func (m *RWMutex) RLocker() sync.Locker { return (*readLocker)(m) }

type readLocker RWMutex

func (r *readLocker) Lock()   { (*RWMutex)(r).RLock() }
func (r *readLocker) Unlock() { (*RWMutex)(r).RUnlock() }

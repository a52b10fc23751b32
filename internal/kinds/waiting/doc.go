// Package waiting is what the kinds whose calls may wait or overlap have in common: queues, buffers
// and semaphores. A kind brings its calls and its model, and says when a waiter has no reason to wait.
//
// # Scripted calls
//
// A call that may wait gets a goroutine of its own, and can outlive its step as a waiter (calls.go).
// After each step every waiter that the model says can go on is awaited, and the others are left to
// park. That covers each order of blocking, waking, cancelling and closing, but no race inside a call.
//
// # Rounds
//
// The steps race, burst and close-race look for those. Each runs a number of rounds, in which goroutines
// call the target at once (round.go). The step's seed decides who makes which calls, and the scheduler
// decides the rest. The history of a short round is checked for linearizability (linearize.go).
//
// Under a controlled scheduler there are none of those steps. A round is then a group of the script's own
// steps (group.go), and the scheduler says when its calls have all returned or blocked.
//
// # Clocks
//
// Where there is a *testing.T, an instance lives in a bubble of testing/synctest (bubble.go), in which
// a waiter that will never wake shows at once. On the real clock that takes a timeout (await.go), and
// whether the waiters have parked is an estimate (park.go).
//
// A target that reads the time itself has a Timeline, on which the steps say when time passes (timeline.go).
package waiting

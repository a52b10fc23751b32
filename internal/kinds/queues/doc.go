// Package queues checks first-in first-out queues. It has two sorts of step.
//
// # Scripted steps
//
// A scripted step makes one call and judges it against the model (scripted*.go). A blocking call gets
// a goroutine of its own. If it rightly waits, it outlives its step as a named waiter:
//
//	a = pop        the queue is empty, so Pop becomes the waiter a
//	b = pop
//	cancel-and a   deferred: made straight before the next step, with no time for a waiter to run
//	try-push       cancels a and pushes; a must now return, and b too unless a took the item
//
// After each step the machine awaits every waiter that the model says can go on, and lets the others
// park. That covers each order of blocking, waking, cancelling and closing, but no race inside a call.
//
// # Concurrent steps
//
// The steps race, burst and close-race look for those (concurrent.go). Each runs a number of rounds.
// A round (round.go) starts on an empty queue, preloads it, lets some workers (worker*.go) call it at
// once, and drains it. The step's seed decides the plan of each round, which says who makes which
// calls (round_plan.go, round_wakeup.go). The scheduler decides the rest.
//
//   - A race has short rounds, whose histories porcupine checks for linearizability (round_linearize.go).
//   - A burst has rounds of hundreds or thousands of calls, too long for porcupine.
//   - A close-race is a race in which one worker calls Close, so each round needs a new instance.
//
// In any round each call is judged as it returns (worker_call.go), no worker may stay asleep without a
// reason, and every item must come out once and in order (round_delivery.go).
//
// # Clocks
//
// Where there is a *testing.T, a concurrent queue lives in a bubble of testing/synctest (bubble.go), in
// which a waiter that will never wake shows at once. On the real clock that takes a timeout (await.go),
// and whether the waiters have parked is an estimate (park.go).
package queues

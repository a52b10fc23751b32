// Package queues checks first-in first-out queues. Package waiting has the waiters, the rounds and the
// clocks that it does so with.
//
// # Scripted steps
//
// A scripted step makes one call and judges it against the model (scripted*.go):
//
//	a = pop        the queue is empty, so Pop becomes the waiter a
//	b = pop
//	cancel-and a   deferred: made straight before the next step, with no time for a waiter to run
//	try-push       cancels a and pushes; a must now return, and b too unless a took the item
//
// # Concurrent steps
//
// A round (round.go) starts on an empty queue, preloads it, lets some workers (worker*.go) call it at
// once, and drains it. Its plan says who makes which calls (round_plan.go, round_wakeup.go).
//
//   - A race has short rounds, whose histories porcupine checks for linearizability (round_linearize.go).
//   - A burst has rounds of hundreds or thousands of calls, too long for porcupine.
//   - A close-race is a race in which one worker calls Close, so each round needs a new instance.
//
// In any round each call is judged as it returns (worker_call.go), no worker may stay asleep without a
// reason, and every item must come out once and in order (round_delivery.go).
package queues

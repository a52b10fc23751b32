package props

import (
	"sync"
	"sync/atomic"
	"testing"
)

// A testState is what the calls of Check in one test share.
type testState struct {
	isolated  atomic.Int64 // calls with Isolate or Interleave so far
	madeWhole sync.Map     // the paths of the saved scripts of which some call has made every step
}

var testStates = struct {
	sync.Mutex
	of map[*testing.T]*testState
}{of: map[*testing.T]*testState{}}

func stateOf(t *testing.T) *testState {
	testStates.Lock()
	defer testStates.Unlock()
	if testStates.of[t] == nil {
		testStates.of[t] = new(testState)
		t.Cleanup(func() {
			testStates.Lock()
			defer testStates.Unlock()
			delete(testStates.of, t)
		})
	}
	return testStates.of[t]
}

package waiting

import (
	"runtime"
	"sync/atomic"
	"testing"
)

func TestAGrandchildThatRunsIsNotAsleep(t *testing.T) {
	var spinning atomic.Bool
	started, end := make(chan bool), make(chan bool)
	defer close(end)
	spinning.Store(true)
	go func() {
		go func() {
			close(started)
			for spinning.Load() {
				runtime.Gosched()
			}
			<-end
		}()
		<-end
	}()
	<-started
	for range 10 {
		if runtime.Gosched(); descendantsAsleep() {
			t.Error("it is taken for asleep")
		}
	}
	for spinning.Store(false); !descendantsAsleep(); { // or the test hangs
		runtime.Gosched()
	}
}

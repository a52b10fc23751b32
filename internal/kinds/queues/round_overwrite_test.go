package queues

import "testing"

func TestOnlyTheLastPushOfAWorkerMayBeTheNewest(t *testing.T) {
	for name, c := range map[string]struct {
		aux, racer []pushState // the first of aux is the preload
		want       bool
	}{
		"the preload came out":       {[]pushState{popped}, []pushState{accepted}, false},
		"an earlier push came out":   {[]pushState{accepted}, []pushState{popped, accepted}, false},
		"the last push came out":     {[]pushState{accepted}, []pushState{accepted, popped}, true},
		"a push after the race did":  {[]pushState{accepted, popped}, []pushState{accepted}, true},
		"only a refusal followed it": {[]pushState{accepted}, []pushState{popped, refused}, true},
	} {
		r := round{preload: 1, workers: []*worker{{pushes: c.aux}, {pushes: c.racer}}}
		r.workers[auxID].succeeded[in].Store(int64(len(c.aux)))
		if got := r.newestCameOut(); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

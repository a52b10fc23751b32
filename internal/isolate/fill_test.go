package isolate

import (
	"testing"
	"time"

	"github.com/allocheck/allocheck/internal/machine"
)

func TestAFillIsToldFromAHang(t *testing.T) {
	const (
		size  = 256 << 20
		ticks = 2000 // ten seconds
	)
	for name, c := range map[string]struct {
		perTick, most, addressSpace uint64
		overCap                     bool
		from, beats, cutShortAt     int
	}{
		"it spins":                          {},
		"only the runtime grows":            {perTick: 50, most: size},
		"it fills a part, and then spins":   {perTick: 8 << 20, most: size / 2, beats: 16},
		"it fills all, and then spins":      {perTick: 8 << 20, most: size, beats: 32 + 800},
		"it fills slowly":                   {perTick: 1 << 16, most: size, beats: 100, cutShortAt: 202},
		"its hang is being reported":        {from: 210, perTick: 1 << 20, most: 8 << 20, beats: 8},
		"it fills past the cap":             {perTick: 8 << 20, most: size, overCap: true, beats: 1, cutShortAt: 1},
		"it is past the cap, and not by it": {overCap: true},
		"it takes far more than the block":  {perTick: 4 * size, most: 4 * size, overCap: true},
		"it grows, and has no such block":   {perTick: 1 << 19, most: size, addressSpace: size - 1, overCap: true},
	} {
		var all fills
		env, cutShortAt := &machine.Env{Timeout: time.Second}, 0
		all.begin(env, size, usage{})
		for tick := 1; tick <= ticks && cutShortAt == 0; tick++ {
			now := usage{resident: min(uint64(max(tick-c.from, 0))*c.perTick, c.most), addressSpace: c.addressSpace}
			if cutShort, _ := all.tick(time.Time{}.Add(time.Duration(tick)*tickPeriod), now, c.overCap); cutShort {
				cutShortAt = tick
			}
		}
		if beats := int(env.Heartbeats()); beats != c.beats || cutShortAt != c.cutShortAt {
			t.Errorf("%s: %d heartbeats, and cut short at tick %d", name, beats, cutShortAt)
		}
	}
}

func TestOnlyWhatAFillKeepsRaisesTheCap(t *testing.T) {
	var all fills
	for _, after := range []uint64{100, 130, 900} { // it gives the block back, keeps a part, and takes more
		all.begin(new(machine.Env), 50, usage{resident: 100})
		all.end(usage{resident: after})
	}
	if cutShort, filled := all.tick(time.Time{}, usage{resident: 1 << 40}, true); cutShort || filled != 30+50 {
		t.Errorf("outside a fill: cut short %v, with %d bytes from fills", cutShort, filled)
	}
}

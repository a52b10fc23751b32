package gpu_test

import (
	"fmt"
	"testing"

	"github.com/allocheck/allocheck/gpu"
)

// logged is pinned memory that notes each access.
type logged struct {
	data []byte
	log  string
}

func (h *logged) Access(off, size int, write bool) []byte {
	h.log += fmt.Sprintf("(%d %d %v)", off, size, write)
	return h.data[off:]
}

func TestPinnedTellsOfEachAccess(t *testing.T) {
	h := &logged{data: []byte("0123456789")}
	p := gpu.NewPinned(h, 10).Slice(1, 9).Slice(2, 6)
	short := make([]byte, 2)
	got := fmt.Sprintln(p.Len(), p.CopyFrom([]byte("abcdef")), p.CopyFrom([]byte("x")), p.CopyTo(short), string(short),
		string(p.Readable()), cap(p.Writable()), len(p.Slice(4, 4).Readable()), gpu.Pinned{}.CopyTo(short))
	if want := "4 4 1 2 xb xbcd 4 0 0\n"; got != want {
		t.Errorf("got %swant %s", got, want)
	}
	if want := "(3 4 true)(3 1 true)(3 2 false)(3 4 false)(3 4 true)"; h.log != want {
		t.Errorf("accesses %s, want %s", h.log, want)
	}
	if p != gpu.NewPinned(h, 10).Slice(3, 7) {
		t.Error("the same range is not equal")
	}
}

func TestSliceOutOfRangePanics(t *testing.T) {
	for _, c := range [][2]int{{-1, 0}, {2, 1}, {0, 5}} {
		func() {
			defer func() {
				if recover() == nil {
					t.Errorf("no panic for %v", c)
				}
			}()
			gpu.NewPinned(&logged{}, 8).Slice(0, 4).Slice(c[0], c[1])
		}()
	}
}

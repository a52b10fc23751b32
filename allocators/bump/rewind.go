package bump

import (
	"fmt"

	"github.com/allocheck/allocheck/allocators"
)

var errStaleMark = fmt.Errorf("bump: the mark is not this arena's, or lies in what has been freed: %w", allocators.ErrBadBlock)

// A Mark is a moment in the life of an arena, to rewind to.
type Mark struct {
	arena *Arena
	depth int // its frame is frames[depth-1]
	id    uint64
}

// A frame is the arena as it stood at a mark.
type frame struct {
	id   uint64
	life uint64 // of the blocks between this mark and the next: it changes when they are freed

	blocks, releases int
	raw              position
	saved            int // the length of Arena.saved with this frame's row
	pools            int // the length of that row
}

// Mark returns the present moment. It is good for any number of rewinds, until a Reset or a rewind
// to an earlier mark. Marks with no block or release between them are the same mark.
func (a *Arena) Mark() Mark {
	if last := a.frameAt(len(a.frames)); last.id == 0 || last.blocks != a.blocks || last.releases != len(a.releases) {
		for _, p := range a.typed {
			a.saved = append(a.saved, p.position())
		}
		a.clock++
		a.frames = append(a.frames, frame{
			id: a.clock, life: a.clock, blocks: a.blocks, releases: len(a.releases),
			raw: a.raw.position(), saved: len(a.saved), pools: len(a.typed),
		})
	}
	return Mark{a, len(a.frames), a.frames[len(a.frames)-1].id}
}

// Rewind runs the releases that are newer than m, and then frees the blocks that are. The error is
// ErrBadBlock for a mark that is no longer good, or ErrClosed.
func (a *Arena) Rewind(m Mark) error {
	switch {
	case a.closed:
		return errClosed
	case !a.honours(m):
		return errStaleMark
	}
	defer func() {
		if a.honours(m) { // a release may have rewound further
			a.free(m.depth)
		}
	}()
	a.releaseDownTo(a.frameAt(m.depth).releases)
	return nil
}

// Reset runs every release, and then frees every block. It keeps the chunks.
func (a *Arena) Reset() {
	defer a.free(0)
	a.releaseDownTo(0)
}

// Close runs every release, and gives up the chunks or the buffer. Requests fail from then on. It
// returns the first error of an object given to [AutoClose], and nil if it is called again.
func (a *Arena) Close() error {
	func() {
		defer a.abandon()
		a.releaseDownTo(0)
	}()
	err := a.closeErr
	a.closeErr = nil
	return err
}

func (a *Arena) honours(m Mark) bool {
	return m.arena == a && m.depth <= len(a.frames) && a.frameAt(m.depth).id == m.id
}

// frameAt returns a mark's frame, or for a depth of 0 that of the empty arena.
func (a *Arena) frameAt(depth int) frame {
	if depth == 0 {
		return frame{life: a.life}
	}
	return a.frames[depth-1]
}

// free takes the arena back to a frame.
func (a *Arena) free(depth int) {
	f := a.frameAt(depth)
	a.peak = max(a.peak, a.used())
	row := a.saved[f.saved-f.pools : f.saved]
	for i, p := range a.typed {
		var to position // a pool that is newer than the mark was empty then
		if i < len(row) {
			to = row[i]
		}
		a.shrink(p, to)
	}
	a.shrink(&a.raw, f.raw)
	a.fitBuffer()

	a.freed += uint64(a.blocks - f.blocks)
	a.blocks, a.frames, a.saved = f.blocks, a.frames[:depth], a.saved[:f.saved]
	if a.clock++; depth == 0 {
		a.life = a.clock
	} else {
		a.frames[depth-1].life = a.clock
	}
}

// abandon forgets all but the counts. Memory that nobody will carve again need not be cleared.
func (a *Arena) abandon() {
	*a = Arena{
		closed: true, closeErr: a.closeErr, life: a.clock + 1, clock: a.clock + 1,
		freed: a.freed + uint64(a.blocks), refusals: a.refusals, peak: max(a.peak, a.used()),
	}
}

// A lease tells whether the blocks that were the newest when it was taken are still live.
type lease struct {
	depth int
	life  uint64
}

func (a *Arena) lease() lease { return lease{len(a.frames), a.frameAt(len(a.frames)).life} }

func (a *Arena) holds(l lease) bool {
	return l.depth <= len(a.frames) && a.frameAt(l.depth).life == l.life
}

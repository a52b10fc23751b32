// Package differential runs allocators in step with their models. The promises leave an allocator
// some freedom, such as which of two equal holes to take. A model leaves none: every placement,
// refusal, hole and statistic must be the same.
package differential

import (
	"errors"
	"fmt"
	"slices"

	"github.com/allocheck/allocheck/allocators"
)

// A Pair is an allocator and its model. Each call goes to both and returns the allocator's answer.
// The first time that they differ is kept for Compare.
type Pair struct {
	name    string
	memory  []byte
	subject subject
	model   reference
	maxSize int // a larger request overflows in the subject's own terms, and is not put to the model
	err     error
}

// A subject is an allocator behind the methods that a Pair calls. The offsets of its blocks and holes
// are the model's.
type subject interface {
	alloc(size, align int) (Block, error) // with an align of 0, by its plain Alloc
	realloc(b Block, size int) (Block, error)
	free(b Block) error
	reset()
	holes() []allocators.Hole
	Stats() allocators.Stats
	Validate() error
}

// A reference is what a Pair needs of a model.
type reference interface {
	AllocAligned(size, align uint64) (uint64, error)
	Realloc(offset, size uint64) (uint64, error)
	Free(offset uint64) error
	Reset()
	Holes() []allocators.Hole
	Stats() allocators.Stats
}

// Alloc asks for a block. An align of 0 calls the plain Alloc.
func (p *Pair) Alloc(size, align int) (Block, error) {
	b, err := p.subject.alloc(size, align)
	if want, ok := p.answerWithoutModel(size); ok {
		p.recordDifference("alloc", b, err, want)
		return b, err
	}
	offset, wantErr := p.model.AllocAligned(uint64(size), uint64(max(align, 1)))
	p.recordDifference("alloc", b, err, answer{offset, size, wantErr})
	return b, err
}

// Realloc gives a block a new size.
func (p *Pair) Realloc(old Block, size int) (Block, error) {
	b, err := p.subject.realloc(old, size)
	want, known := p.answerWithoutModel(size)
	switch {
	case size == 0 && len(old.Bytes) > 0:
		want.err = p.model.Free(old.offset)
	case known:
	case len(old.Bytes) == 0:
		want.offset, want.err = p.model.AllocAligned(uint64(size), 1)
	default:
		want.offset, want.err = p.model.Realloc(old.offset, uint64(size))
	}
	p.recordDifference("realloc", b, err, want)
	return b, err
}

// Free frees a block, which may have been freed already if nothing has been granted since.
func (p *Pair) Free(b Block) error {
	err := p.subject.free(b)
	var want answer
	if len(b.Bytes) > 0 {
		want.err = p.model.Free(b.offset)
	}
	p.recordDifference("free", Block{}, err, want)
	return err
}

// Reset frees every block.
func (p *Pair) Reset() {
	p.subject.reset()
	p.model.Reset()
}

// Compare returns the first difference there has been in an answer, or any that there is now in the
// holes or the statistics.
func (p *Pair) Compare() error {
	if p.err != nil {
		return p.err
	}
	if got, want := p.subject.holes(), p.model.Holes(); !slices.Equal(got, want) {
		return fmt.Errorf("%s has the holes %v, and its model has %v", p.name, got, want)
	}
	if got, want := p.subject.Stats(), p.model.Stats(); got != want {
		return fmt.Errorf("%s has the statistics %+v, and its model has %+v", p.name, got, want)
	}
	return nil
}

// Validate runs the allocator's own check.
func (p *Pair) Validate() error { return p.subject.Validate() }

// An answer is what a call should return.
type answer struct {
	offset uint64
	size   int
	err    error
}

func (a answer) String() string {
	if a.err != nil {
		return fmt.Sprintf("the error %q", a.err)
	}
	return fmt.Sprintf("%d bytes at %d", a.size, a.offset)
}

// answerWithoutModel gives the answer for the sizes that a model does not take: 0, and above maxSize.
func (p *Pair) answerWithoutModel(size int) (want answer, ok bool) {
	if size > p.maxSize {
		return answer{err: allocators.ErrSize}, true
	}
	return answer{size: size}, size == 0
}

func (p *Pair) recordDifference(call string, b Block, err error, want answer) {
	got := answer{b.offset, len(b.Bytes), err}
	if p.err == nil && (!errors.Is(err, want.err) || err == nil && got != want) {
		p.err = fmt.Errorf("%s answered %s with %v, and its model with %v", p.name, call, got, want)
	}
}

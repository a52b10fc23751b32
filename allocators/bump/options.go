package bump

import (
	"fmt"

	"github.com/allocheck/allocheck/allocators"
)

// An Option bounds an arena. An arena takes at most one.
type Option struct{ apply func(*Arena) error }

// NewArena returns an arena with a [Limit], a [Buffer] or neither. Its error is ErrOption.
func NewArena(opts ...Option) (*Arena, error) {
	a := new(Arena)
	if len(opts) > 1 {
		return nil, fmt.Errorf("bump: an arena takes one limit or one buffer, not %d options: %w", len(opts), allocators.ErrOption)
	}
	for _, o := range opts {
		if o.apply == nil {
			return nil, fmt.Errorf("bump: the zero Option: %w", allocators.ErrOption)
		}
		if err := o.apply(a); err != nil {
			return nil, err
		}
	}
	return a, nil
}

// Limit bounds the bytes in all of an arena's chunks, typed ones included. It is at least 8.
//
// It counts chunks, and not blocks. An arena with a limit of 4 KiB gives all of it to the first
// chunk of bytes, and then has none for a type with pointers.
func Limit(bytes int) Option {
	return Option{func(a *Arena) error {
		if bytes < word {
			return fmt.Errorf("bump: a limit of %d bytes holds no block: %w", bytes, allocators.ErrOption)
		}
		a.limit = bytes
		return nil
	}}
}

// Buffer makes an arena carve up the caller's memory and never grow. NewArena clears the whole
// aligned words of it, which are the arena's until Close.
//
// The collector does not look for pointers in a []byte. So a type that has them still gets chunks
// from the Go heap, and the end of the buffer is shortened by as much while they are in use.
func Buffer(memory []byte) Option {
	return Option{func(a *Arena) error {
		skip := padding(memory[:0], word)
		size := (len(memory) - skip) &^ (word - 1)
		if size < word {
			return fmt.Errorf("bump: a buffer of %d bytes holds no aligned block: %w", len(memory), allocators.ErrOption)
		}
		a.buffer, a.limit = memory[skip:][:size], size
		clear(a.buffer)
		a.fitBuffer()
		return nil
	}}
}

// fitBuffer leaves raw as much of the buffer, if there is one, as the typed chunks do not claim.
func (a *Arena) fitBuffer() {
	if a.buffer != nil {
		a.raw.top = a.buffer[: len(a.raw.top) : (a.limit-a.inUse)&^(word-1)]
	}
}

package defect

import (
	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/props"
)

// A rangeServer hands out ranges by first fit. It has no lock: one goroutine owns the state, and each
// call sends it a request and waits for the reply.
type rangeServer struct {
	self     rangeServerMethods
	requests chan rangeRequest
	stopped  chan struct{}

	sizes []uint64 // of the block that starts at each offset, or 0; only the goroutine uses it
}

// A rangeRequest asks for a block of a size or, if that is 0, frees the block at an offset.
type rangeRequest struct {
	size, offset uint64
	reply        chan rangeReply
}

type rangeReply struct {
	offset uint64
	err    error
}

// rangeServerMethods are those that a defect can replace.
type rangeServerMethods interface {
	replyChannel() chan rangeReply
}

func rangeServerAllocator(replace func(*rangeServer) rangeServerMethods) Allocator {
	return Allocator{
		Promises: props.Promises{
			MinCapacity: 4, MaxCapacity: 64, MaxSize: 4, NoZeroSize: true,
			Bounded: true, Fit: props.FirstFit, Concurrent: true,
		},
		Ranges: func(capacity uint64) (props.Ranges[uint64], error) {
			s := &rangeServer{requests: make(chan rangeRequest), stopped: make(chan struct{}), sizes: make([]uint64, capacity)}
			s.self = replace(s)
			go s.serve()
			return props.Ranges[uint64]{Alloc: s.alloc, Free: s.free, Close: s.close, Offset: func(offset uint64) uint64 { return offset }}, nil
		},
	}
}

func (s *rangeServer) alloc(size uint64) (uint64, error) {
	r := s.call(size, 0)
	return r.offset, r.err
}

func (s *rangeServer) free(offset uint64) error { return s.call(0, offset).err }

func (s *rangeServer) close() error {
	close(s.requests)
	<-s.stopped
	return nil
}

func (s *rangeServer) call(size, offset uint64) rangeReply {
	reply := s.self.replyChannel()
	s.requests <- rangeRequest{size, offset, reply}
	return <-reply
}

// replyChannel has room for the reply, so that a slow caller does not hold up the others.
func (*rangeServer) replyChannel() chan rangeReply { return make(chan rangeReply, 1) }

func (s *rangeServer) serve() {
	defer close(s.stopped)
	for r := range s.requests {
		if r.size > 0 {
			r.reply <- s.place(r.size)
		} else {
			r.reply <- s.remove(r.offset)
		}
	}
}

func (s *rangeServer) place(size uint64) rangeReply {
	var start uint64 // of the hole that at lies in
	for at := start; at < uint64(len(s.sizes)); {
		if s.sizes[at] > 0 {
			at += s.sizes[at]
			start = at
		} else if at++; at-start == size {
			s.sizes[start] = size
			return rangeReply{offset: start}
		}
	}
	return rangeReply{err: allocators.ErrNoSpace}
}

func (s *rangeServer) remove(offset uint64) rangeReply {
	if s.sizes[offset] == 0 {
		return rangeReply{err: errNotLive}
	}
	s.sizes[offset] = 0
	return rangeReply{}
}

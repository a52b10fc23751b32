package hook

import "reflect"

// Channels stay real, so that they work beside code that is not rewritten.

// The two ends of a channel, which are added to its address.
const (
	receivingEnd = iota
	sendingEnd
)

const aChannel = "a channel"

// Receive replaces <-c.
func Receive[T any](c <-chan T) T {
	v, _ := receiveOK(c)
	return v
}

// Received wraps the channel of a receive with two results, since only a real one gives an untyped bool. It
// returns a channel that is ready with what came from c.
func Received[T any](c <-chan T) <-chan T {
	result := make(chan T, 1)
	if v, ok := receiveOK(c); ok {
		result <- v
	}
	close(result)
	return result
}

func receiveOK[T any](c <-chan T) (T, bool) {
	s := current()
	if s == nil {
		v, ok := <-c
		return v, ok
	}
	s.Wait(aChannel, nil)
	return receive(s, aChannel, c)
}

func receive[T any](s Scheduler, what string, c <-chan T) (v T, ok bool) {
	select {
	case v, ok = <-c:
		return v, ok
	default:
	}
	over := s.Block(what, []uintptr{reflect.ValueOf(c).Pointer() + receivingEnd})
	select {
	case v, ok = <-c:
		s.Enter()
	case <-over:
		s.Exit()
	}
	return v, ok
}

// Send turns c <- v into Send(c)(v). There are two calls so that v need only be assignable to T.
func Send[T any](c chan<- T) func(T) {
	return func(v T) {
		s := current()
		if s == nil {
			c <- v
			return
		}
		s.Wait(aChannel, nil)
		select {
		case c <- v:
			return
		default:
		}
		over := s.Block(aChannel, []uintptr{reflect.ValueOf(c).Pointer() + sendingEnd})
		defer s.Enter() // also if the channel is closed meanwhile
		select {
		case c <- v:
		case <-over:
			s.Exit()
		}
	}
}

// SendResult replaces c <- f(), where c must not be loaded before the call. V is assignable to T.
func SendResult[T, V any](c chan<- T, v V) {
	var converted T
	reflect.ValueOf(&converted).Elem().Set(reflect.ValueOf(&v).Elem())
	Send(c)(converted)
}

// A ChannelRange replaces a range over a channel.
type ChannelRange[T any] struct{ c <-chan T }

// RangeChannel returns the range, and a value for declaring the loop's variable.
func RangeChannel[T any](c <-chan T) (_ ChannelRange[T], zero T) { return ChannelRange[T]{c}, zero }

// Next sets *v to the next value, and reports whether there was one.
func (r ChannelRange[T]) Next(v *T) bool {
	next, ok := receiveOK(r.c)
	if ok {
		*v = next
	}
	return ok
}

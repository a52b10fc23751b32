package defect

import (
	"io"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/props"
)

// The ways in which a byteRing is described.
var (
	plainRing       = props.BufferPromises{}
	growingRing     = props.BufferPromises{Unbounded: true}
	overwritingRing = props.BufferPromises{Overwrites: true}
	wholeWritesRing = props.BufferPromises{AllOrNothing: true}
)

// byteRingWith returns the ring with the method that D replaces.
func byteRingWith[D interface {
	~struct{ *byteRing }
	byteRingMethods
}](p props.BufferPromises) described {
	return describeBuffer(p, func(capacity int) (props.Buffer, error) {
		r := &byteRing{p: p, bytes: make([]byte, capacity)}
		r.self = D{r}
		return props.BufferOf(r.self), nil
	})
}

type soundByteRing struct{ *byteRing }

// ByteRing is the name of a base that has every method of a buffer.
const ByteRing = "ring of bytes"

func init() {
	register(byteRingWith[soundByteRing](plainRing).base(ByteRing),
		byteRingWith[byteKeptSpare](plainRing).defect("buffer-full-too-soon", 1, "one byte is kept free, to tell full from empty", props.RuleFull),
		byteRingWith[fullReadsAsEmpty](plainRing).defect("buffer-full-looks-empty", 2, "Read takes it for empty whenever the head is the tail", props.RuleLost),
		byteRingWith[sizeModulo](plainRing).defect("buffer-len-wraps", 2, "Len is the distance from head to tail, which is 0 when full", props.RuleLen, props.RuleLost),
		byteRingWith[shortWriteSilent](plainRing).defect("buffer-short-write-silent", 1, "a Write that is cut short returns no error", props.RuleCount),
		byteRingWith[peekIgnoresWrap](plainRing).defect("buffer-peek-stops-at-wrap", 4, "Peek gives only the bytes before the end of the array", props.RuleLost),
		byteRingWith[discardsTooMany](plainRing).defect("buffer-discard-past-end", 1, "Discard counts what it was asked for, and not what was there", props.RulePhantom),
		byteRingWith[readsOverOldest](plainRing).defect("buffer-reader-gets-live-bytes", 3, "ReadFrom hands its reader all the array after the tail, and counts only what fits", props.RuleContent, props.RuleCount, props.RuleOverfull).longer(props.RuleContent, 4),
		byteRingWith[dropsBytesWithError](plainRing).defect("buffer-drops-bytes-with-eof", 1, "ReadFrom looks at the error before the bytes that came with it", props.RuleCount),
		byteRingWith[hidesReadersError](plainRing).defect("buffer-swallows-error", 1, "ReadFrom takes every error for the end", props.RuleError),
		byteRingWith[writesOnePart](plainRing).defect("buffer-write-to-stops-at-wrap", 4, "WriteTo writes only the bytes before the end of the array", props.RuleLost),
		byteRingWith[dropsUnwritten](plainRing).defect("buffer-drops-unwritten", 3, "WriteTo drops what it offered, and not what was taken", props.RuleLost, props.RuleLen, props.RuleContent, props.RuleOverfull).longer(props.RuleContent, 4),
	)
	register(byteRingWith[soundByteRing](growingRing).base("growing ring of bytes"),
		byteRingWith[growsWrapped](growingRing).defect("buffer-grows-wrapped", 4, "growing copies the array as it lies, wrapped or not", props.RuleContent),
		byteRingWith[growCopiesOnePage](growingRing).defect("buffer-grow-copies-a-page", 2, "growing copies through a page of scratch memory, once", props.RuleContent),
		byteRingWith[adoptsP](growingRing).defect("buffer-keeps-p", 2, "an empty buffer takes a long p for its array, and does not copy it", props.RuleContent),
	)
	register(byteRingWith[soundByteRing](overwritingRing).base("overwriting ring of bytes"),
		byteRingWith[keepsFirstOfLongWrite](overwritingRing).defect("buffer-overwrite-keeps-oldest", 2, "of a write longer than the ring, it keeps the start", props.RuleContent),
	)
	register(byteRingWith[soundByteRing](wholeWritesRing).base("ring of whole writes"),
		byteRingWith[writesAPart](wholeWritesRing).defect("buffer-writes-a-part", 1, "a Write that does not fit writes what does", props.RuleOverfull),
	)
}

type byteKeptSpare struct{ *byteRing }

func (r byteKeptSpare) room() int { return r.byteRing.room() - 1 }

type fullReadsAsEmpty struct{ *byteRing }

func (r fullReadsAsEmpty) Read(p []byte) (int, error) {
	if r.head == r.tail() {
		return 0, io.EOF
	}
	return r.byteRing.Read(p)
}

type sizeModulo struct{ *byteRing }

func (r sizeModulo) Len() int { return r.size % len(r.bytes) }

type shortWriteSilent struct{ *byteRing }

func (r shortWriteSilent) Write(p []byte) (int, error) { return r.store(p), nil }
func (r shortWriteSilent) WriteByte(c byte) error {
	_, err := r.byteRing.Write([]byte{c})
	return err
}

type peekIgnoresWrap struct{ *byteRing }

func (r peekIgnoresWrap) Peek(n int) ([]byte, error) {
	return r.filled()[:min(n, len(r.filled()))], nil
}

type discardsTooMany struct{ *byteRing }

func (r discardsTooMany) Discard(n int) (int, error) {
	r.drop(min(n, r.size))
	return n, nil
}

type readsOverOldest struct{ *byteRing }

func (r readsOverOldest) ReadFrom(from io.Reader) (int64, error) {
	return r.byteRing.ReadFrom(readerFunc(func(vacant []byte) (int, error) {
		n, err := from.Read(r.bytes[r.tail():])
		return min(n, len(vacant)), err
	}))
}

type readerFunc func(p []byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

type dropsBytesWithError struct{ *byteRing }

func (r dropsBytesWithError) ReadFrom(from io.Reader) (int64, error) {
	return r.readFrom(from, func(n int, err error) int {
		if err != nil {
			return 0
		}
		r.size += n
		return n
	})
}

type hidesReadersError struct{ *byteRing }

func (r hidesReadersError) ReadFrom(from io.Reader) (int64, error) {
	n, _ := r.byteRing.ReadFrom(from) // the defect
	return n, nil
}

type writesOnePart struct{ *byteRing }

func (r writesOnePart) WriteTo(to io.Writer) (int64, error) {
	n, err := to.Write(r.filled())
	r.drop(n)
	return int64(n), err
}

type dropsUnwritten struct{ *byteRing }

func (r dropsUnwritten) WriteTo(to io.Writer) (int64, error) {
	n, err := to.Write(r.contents(r.size))
	r.drop(r.size)
	return int64(n), err
}

type growsWrapped struct{ *byteRing }

func (r growsWrapped) grow(n int) { r.bytes = append(r.bytes, make([]byte, max(n, r.size))...) }

type growCopiesOnePage struct{ *byteRing }

func (r growCopiesOnePage) grow(n int) {
	page := r.contents(4096)
	r.bytes, r.head = make([]byte, r.size+max(n, r.size)), 0
	copy(r.bytes, page)
}

type adoptsP struct{ *byteRing }

func (r adoptsP) Write(p []byte) (int, error) {
	if r.size == 0 && len(p) > len(r.bytes) {
		r.bytes, r.head, r.size = p, 0, len(p)
		return len(p), nil
	}
	return r.byteRing.Write(p)
}

type keepsFirstOfLongWrite struct{ *byteRing }

func (r keepsFirstOfLongWrite) Write(p []byte) (int, error) {
	_, err := r.byteRing.Write(p[:min(len(p), len(r.bytes))])
	return len(p), err
}

type writesAPart struct{ *byteRing }

func (r writesAPart) Write(p []byte) (int, error) {
	if n := r.store(p); n < len(p) {
		return n, allocators.ErrNoSpace
	}
	return len(p), nil
}

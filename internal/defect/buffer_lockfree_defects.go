package defect

import "github.com/allocheck/allocheck/props"

// sharedRingWith returns the ring with the method that D replaces.
func sharedRingWith[D interface {
	~struct{ *sharedRing }
	sharedRingMethods
}]() described {
	return describeBuffer(props.BufferPromises{Concurrent: true}, func(capacity int) (props.Buffer, error) {
		r := &sharedRing{bytes: make([]byte, capacity)}
		r.self = D{r}
		return props.BufferOf(r), nil
	})
}

type soundSharedRing struct{ *sharedRing }

func init() {
	register(sharedRingWith[soundSharedRing]().base("lock-free ring of bytes"),
		sharedRingWith[publishesBeforeStoring]().racy("buffer-publishes-early", "Write moves its position before it copies the bytes", props.RuleContent),
		sharedRingWith[hidesBytesWhileWriting]().racy("buffer-busy-looks-empty", "Write hides all the bytes from Read while it copies", props.RuleLinearizable),
	)
}

type publishesBeforeStoring struct{ *sharedRing }

func (r publishesBeforeStoring) publish(p []byte, at uint64) {
	r.written.Add(uint64(len(p)))
	r.store(p, at)
}

// The top bit of the position says that a write is under way.
type hidesBytesWhileWriting struct{ *sharedRing }

const writeUnderWay = 1 << 63

func (r hidesBytesWhileWriting) publish(p []byte, at uint64) {
	r.written.Store(at | writeUnderWay)
	r.store(p, at)
	r.written.Store(at + uint64(len(p)))
}

func (r hidesBytesWhileWriting) available() uint64 {
	if written := r.written.Load(); written < writeUnderWay {
		return written - r.read.Load()
	}
	return 0
}

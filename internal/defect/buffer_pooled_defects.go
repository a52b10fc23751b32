package defect

import "github.com/allocheck/allocheck/props"

func init() {
	early := describePooledBuffer(func(b *pooledBuffer) pooledBufferMethods { return poolsBeforeCopying{b} })
	register(describePooledBuffer(func(b *pooledBuffer) pooledBufferMethods { return b }).base("buffer of pooled segments"),
		early.defect("buffer-pools-early", 3, "Read puts a segment back in the pool before it copies the bytes", props.RuleContent).narrow(),
	)
}

type poolsBeforeCopying struct{ *pooledBuffer }

func (b poolsBeforeCopying) Read(p []byte) (int, error) {
	bytes, emptied := b.consume(len(p))
	if emptied != nil {
		b.pool.Put(emptied)
	}
	return copy(p, bytes), nil
}

package defect

import "github.com/allocheck/allocheck/props"

// chunksWith returns the chunked arena with the method that D replaces.
func chunksWith[D interface {
	~struct{ *chunks }
	chunksMethods
}](bounded bool) Allocator {
	return chunksAllocator(bounded, func(c *chunks) chunksMethods { return D{c} })
}

func init() {
	unchanged := func(c *chunks) chunksMethods { return c }
	register(chunksAllocator(false, unchanged).base("growing chunks"),
		chunksWith[chunkDoubledOnce](false).defect("chunk-doubled-once", 1, "the chunk for a large request is doubled once, and not until it fits", props.RuleRefusal),
		chunksWith[lengthTruncated](false).defect("length-truncated", 1, "a block's length passes through 16 bits", props.RuleShort),
		chunksWith[lastChunkDirty](false).defect("later-chunk-dirty", 4, "Reset clears only as much of each chunk as the last one had in use", props.RuleZeroed),
	)
	register(chunksAllocator(true, unchanged).base("bounded chunks"),
		chunksWith[laterChunksUnused](true).defect("later-chunks-unused", 3, "after Reset the chunks that were kept are never used", props.RuleRecovers),
		chunksWith[limitCheckedFirst](true).defect("limit-overrun", 3, "the limit is checked before the new chunk is counted", props.RuleBounds),
	)
}

type chunkDoubledOnce struct{ *chunks }

func (c chunkDoubledOnce) chunkFor(size int) int {
	if size > c.size {
		return 2 * c.size
	}
	return c.size
}

type lengthTruncated struct{ *chunks }

func (c lengthTruncated) take(start, size int) []byte {
	return c.list[c.current][start:][:uint16(size)]
}

type lastChunkDirty struct{ *chunks }

func (c lastChunkDirty) reset() {
	for _, chunk := range c.list[:c.current+1] {
		clear(chunk[:min(c.used, len(chunk))])
	}
	c.current, c.used = 0, 0
}

type laterChunksUnused struct{ *chunks }

func (c laterChunksUnused) advance(size int) bool { return c.grow(size) }

type limitCheckedFirst struct{ *chunks }

func (c limitCheckedFirst) advance(size int) bool {
	if c.chunks.advance(size) {
		return true
	}
	if c.total >= c.limit || size > c.size {
		return false
	}
	c.list = append(c.list, alignedBytes(c.size, chunkMaxAlign))
	c.current, c.total = len(c.list)-1, c.total+c.size
	return true
}

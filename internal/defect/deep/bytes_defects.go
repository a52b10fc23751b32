package deep

import "github.com/allocheck/allocheck/props"

// The ring of bytes, and its defect.
var (
	ByteRing          = byteRingWith[soundByteRing]
	PositionsOf32Bits = byteRingWith[positionsOf32Bits]
)

// byteRingWith opens the ring of bytes with the method that D replaces.
func byteRingWith[D interface {
	~struct{ *byteRing }
	byteRingMethods
}](capacity int) (props.Buffer, error) {
	r := new(byteRing)
	r.self = D{r}
	return r.describe(capacity), nil
}

type soundByteRing struct{ *byteRing }

type positionsOf32Bits struct{ *byteRing }

func (r positionsOf32Bits) advance(read, written int) {
	r.readAt = uint64(uint32(r.readAt) + uint32(read))
	r.writeAt = uint64(uint32(r.writeAt) + uint32(written))
}

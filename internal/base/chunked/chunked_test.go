package chunked

import (
	"bytes"
	"encoding/binary"
	"testing"
)

func TestRecordsComeBackAcrossChunks(t *testing.T) {
	const n = 10_000
	field := func(i int) []byte { return bytes.Repeat([]byte{byte(i)}, i%700) }
	var records Records
	for i := range n {
		records.Add(AppendBytes(binary.AppendVarint(binary.AppendUvarint(nil, uint64(i)<<40), -int64(i)), field(i)))
	}
	i := 0
	for r := range records.All() {
		again := records.At(r.Position())
		for _, r := range []*Reader{r, &again} {
			if r.Uvarint() != uint64(i)<<40 || r.Varint() != -int64(i) || !bytes.Equal(r.Bytes(), field(i)) {
				t.Fatalf("record %d differs", i)
			}
		}
		i++
	}
	if i != n || records.Len() != n || len(records.chunks) < 3 {
		t.Errorf("read %d of %d records in %d chunks", i, records.Len(), len(records.chunks))
	}
}

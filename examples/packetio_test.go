package examples_test

import (
	"context"
	"encoding/binary"
	"errors"
	"testing"

	"github.com/pion/transport/v5/packetio"

	"github.com/allocheck/allocheck/props"
)

// It keeps the bounds between writes, so it is a queue and not a stream of bytes.
func TestPionPacketBuffer(t *testing.T) {
	promises := props.QueuePromises{Concurrent: true, NoCancel: true, CloseDrains: true, Bits: 64}
	props.Check(t, props.ForQueue(promises, func(capacity int) (props.Queue, error) {
		b := packetio.NewBuffer()
		b.SetLimitCount(capacity)
		return props.Queue{
			TryPush: func(v uint64) (bool, error) {
				_, err := b.Write(binary.AppendUvarint(nil, v), nil)
				if errors.Is(err, packetio.ErrFull) {
					return false, nil
				}
				return err == nil, err
			},
			Pop: func(context.Context) (uint64, error) {
				p := make([]byte, binary.MaxVarintLen64)
				n, _, err := b.Read(p, nil)
				v, _ := binary.Uvarint(p[:n])
				return v, err
			},
			Len: b.Count, Close: b.Close,
		}, nil
	}), props.Seed(1), props.MaxOps(5000))
}

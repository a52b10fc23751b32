package examples_test

import (
	"encoding/binary"
	"errors"
	"net"
	"testing"

	"github.com/coredhcp/coredhcp/plugins/allocators"
	"github.com/coredhcp/coredhcp/plugins/allocators/bitmap"

	"github.com/allocheck/allocheck/props"
)

var leasePromises = props.Promises{
	MinCapacity: 1, MaxCapacity: 256, MaxSize: 1, NoZeroSize: true,
	Bounded: true, Full: allocators.ErrNoAddrAvail, Fit: props.AnyFit, RejectsBadFree: true, Concurrent: true,
}

// leases describes one of CoreDHCP's allocators, whose prefixes have the numbers from first on. It takes a
// prefix only as a hint, so AllocAt gives back any other that it gets.
func leases(a allocators.Allocator, first uint64, prefix func(uint64) net.IPNet, number func(net.IPNet) uint64) props.Ranges[net.IPNet] {
	return props.Ranges[net.IPNet]{
		Alloc: func(uint64) (net.IPNet, error) { return a.Allocate(net.IPNet{}) },
		AllocAt: func(n, _ uint64) (net.IPNet, error) {
			got, err := a.Allocate(prefix(n))
			if err == nil && number(got) != n {
				err = errors.Join(errors.New("the hint was not taken"), a.Free(got))
			}
			return got, err
		},
		Free: a.Free, Offset: number, Base: first,
	}
}

func TestCoreDHCPAddresses(t *testing.T) {
	const first = 10<<24 + 200
	address := func(n uint64) net.IPNet {
		return net.IPNet{IP: binary.BigEndian.AppendUint32(nil, uint32(n)), Mask: net.CIDRMask(32, 32)}
	}
	number := func(a net.IPNet) uint64 { return uint64(binary.BigEndian.Uint32(a.IP.To4())) }
	props.Check(t, props.ForRanges(leasePromises, func(capacity uint64) (props.Ranges[net.IPNet], error) {
		a, err := bitmap.NewIPv4Allocator(address(first).IP, address(first+capacity-1).IP)
		return leases(a, first, address, number), err
	}), seeded...)
}

// The pool is a /60, cut into 16 prefixes of 64 bits.
func TestCoreDHCPPrefixes(t *testing.T) {
	const first = 0x2001_0db8_0000_0010
	prefix := func(n uint64) net.IPNet {
		return net.IPNet{IP: append(binary.BigEndian.AppendUint64(nil, n), make([]byte, 8)...), Mask: net.CIDRMask(64, 128)}
	}
	number := func(p net.IPNet) uint64 { return binary.BigEndian.Uint64(p.IP) }
	p := leasePromises
	p.MinCapacity, p.MaxCapacity = 16, 16
	props.Check(t, props.ForRanges(p, func(uint64) (props.Ranges[net.IPNet], error) {
		a, err := bitmap.NewBitmapAllocator(net.IPNet{IP: prefix(first).IP, Mask: net.CIDRMask(60, 128)}, 64)
		return leases(a, first, prefix, number), err
	}), seeded...)
}

//go:build unix && !linux

package treap

const mapNoReserve = 0

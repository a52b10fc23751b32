package treap

import "golang.org/x/sys/unix"

// Without this flag Linux refuses a mapping that is larger than memory and swap together.
const mapNoReserve = unix.MAP_NORESERVE

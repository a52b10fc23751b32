package treap

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

func mapPages(size int) ([]byte, error) {
	start, err := windows.VirtualAlloc(0, uintptr(size), windows.MEM_RESERVE|windows.MEM_COMMIT, windows.PAGE_READWRITE)
	if err != nil {
		return nil, err
	}
	// The pages are not Go's, so the collector neither moves nor frees them, and their address is a
	// sound pointer.
	return unsafe.Slice((*byte)(unsafe.Add(nil, start)), size), nil
}

func unmapPages(pages []byte) error {
	return windows.VirtualFree(address(pages), 0, windows.MEM_RELEASE)
}

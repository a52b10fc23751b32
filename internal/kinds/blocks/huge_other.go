//go:build !unix

package blocks

// systemHasRoom is false, since here memory that is never touched still counts against what the system has.
func systemHasRoom(uint64) bool { return false }

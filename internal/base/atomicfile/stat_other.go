//go:build !unix

package atomicfile

import (
	"io/fs"
	"os"
)

// Here a FileInfo tells neither the links nor the owner.

func hardLinked(fs.FileInfo) bool { return false }

func copyOwner(*os.File, fs.FileInfo) error { return nil }

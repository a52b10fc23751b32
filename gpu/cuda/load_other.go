//go:build !linux || !(amd64 || arm64)

package cuda

import "errors"

func openLibrary() (lookup func(name string) uintptr, err error) {
	return nil, errors.New("this package supports only Linux on amd64 and arm64")
}

func invoke(uintptr, []uintptr) uintptr { panic("cuda: a call with no driver") }

//go:build cgo

package nasty

import (
	"testing"

	"example.com/nasty/withc"
)

func TestC(t *testing.T) {
	sum, line := withc.Run()
	want(t, "21 58", sum, line)
}

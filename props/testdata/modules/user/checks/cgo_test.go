//go:build cgo

package checks

import "example.com/user/withc"

func init() { same = withc.Same }

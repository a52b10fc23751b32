//go:build !gofuzz

package fuzz

func restoreProcessors() {}

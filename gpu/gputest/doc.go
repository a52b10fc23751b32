// Package gputest checks that a [gpu.Device] behaves as the interface says, and has a kernel for
// tests that need a consumer.
package gputest

//go:build go1.27

package waiting

// ownBubble is nil, since this release may not allow what own_bubble.go does.
var ownBubble func(func())

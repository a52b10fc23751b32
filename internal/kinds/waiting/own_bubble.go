//go:build !go1.27

package waiting

import (
	"testing"
	"testing/synctest"
)

// ownBubble enters a bubble where there is no test. Package testing does not promise that the zero T will do,
// and the failure would be a crash, so the build constraint admits only releases whose source has been read:
// they use the T only as the parent of another, which has nothing to report.
var ownBubble = func(f func()) { synctest.Test(new(testing.T), func(*testing.T) { f() }) }

// Package examples checks published allocators, queues and buffers, at pinned versions. It is a module of
// its own, so that users of allocheck do not depend on them. Everything is in its tests.
package examples

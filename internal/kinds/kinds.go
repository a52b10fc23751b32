// Package kinds links the steps and rules that every program knows, whichever machines it links. A
// user's script may hold any of these steps, and Ignore may name any of these rules.
//
// Each folder here is one kind of target: its machine, its fast model and its messages. The kind's
// steps and rules are in a subfolder, NAMEdef, which imports no machine, so that other kinds and the
// formats can use them. A new kind need not be listed below: it is known wherever it is linked.
package kinds

//revive:disable:blank-imports Each registers its steps and rules, which is all that this package is for.
import (
	_ "github.com/allocheck/allocheck/internal/kinds/arenas/arenadef"
	_ "github.com/allocheck/allocheck/internal/kinds/batches/batchdef"
	_ "github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	_ "github.com/allocheck/allocheck/internal/kinds/buffers/bufferdef"
	_ "github.com/allocheck/allocheck/internal/kinds/commands/commanddef"
	_ "github.com/allocheck/allocheck/internal/kinds/commondef"
	_ "github.com/allocheck/allocheck/internal/kinds/device/devicedef"
	_ "github.com/allocheck/allocheck/internal/kinds/lists/listdef"
	_ "github.com/allocheck/allocheck/internal/kinds/malloc/mallocdef"
	_ "github.com/allocheck/allocheck/internal/kinds/pools/pooldef"
	_ "github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	_ "github.com/allocheck/allocheck/internal/kinds/semaphores/semaphoredef"
	_ "github.com/allocheck/allocheck/internal/kinds/tables/tabledef"
)

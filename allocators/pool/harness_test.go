package pool_test

import (
	"testing"

	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/kinds/pools"
	"github.com/allocheck/allocheck/props"
)

var target = props.Target(handle.Wrap(pools.Builtin(nil)))

func TestHarness(t *testing.T) { props.Check(t, target, props.Seed(1), props.MaxOps(40_000)) }

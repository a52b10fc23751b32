package zerocopy_test

import (
	"testing"

	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/kinds/tables"
	"github.com/allocheck/allocheck/props"
)

var target = props.Target(handle.Wrap(tables.ZeroCopy()))

func TestHarness(t *testing.T) { props.Check(t, target, props.Seed(1), props.MaxOps(12_000)) }

func TestEveryShortScript(t *testing.T) { props.Check(t, target, props.Exhaustive(2)) }

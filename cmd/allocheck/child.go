package main

import (
	"context"

	"github.com/allocheck/allocheck/internal/catalog"
	"github.com/allocheck/allocheck/internal/engine"
	"github.com/allocheck/allocheck/internal/isolate"
)

// builtinChild is the kind of child that serves a target of the catalogue, by name.
const builtinChild = "builtin"

func init() {
	isolate.Register(builtinChild, func(name string) (engine.Target, error) {
		e, err := catalog.Lookup(name)
		return e.Engine(), err
	})
}

// inChild makes a subject run in child processes.
func (s *subject) inChild(command isolate.Command) {
	target := s.target
	// The children are this program, which is ready at once, so there is no wait worth cancelling.
	s.adjust = func(c *engine.Config) { c.Spawn = command.Spawner(context.Background(), target, *c) }
}

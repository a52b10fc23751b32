package main

import (
	"context"

	"github.com/allocheck/allocheck/internal/catalog"
	"github.com/allocheck/allocheck/internal/isolate"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/search"
)

// builtinChild is the kind of child that serves a target of the catalogue, by name.
const builtinChild = "builtin"

func init() {
	isolate.Register(builtinChild, func(name string) (machine.Target, error) {
		e, err := catalog.Lookup(name)
		return e.Unwrap(), err
	})
}

// runInChild makes a subject run in child processes.
func (s *subject) runInChild(command isolate.Command) {
	target := s.target
	// The children are this program, which is ready at once, so there is no wait worth cancelling.
	s.adjust = func(c *search.Config) { c.Spawn = command.Spawner(context.Background(), target, *c) }
}

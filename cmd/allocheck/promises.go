package main

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/allocheck/allocheck/internal/script"
)

// A library's promises go from the flags of run into a failure's script, and from there into the flags of replay.

// givenPromises returns the promise flags that have been set, in order of name.
func (f *libraryFlags) givenPromises() []script.Promise {
	var given []script.Promise
	f.promises.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			given = append(given, promiseOf(flag))
		}
	})
	return given
}

func promiseOf(flag *pflag.Flag) script.Promise {
	if value := flag.Value.String(); value != flag.NoOptDefVal {
		return script.Promise{Name: flag.Name, Value: value}
	}
	return script.Promise{Name: flag.Name}
}

// takePromises sets each flag that a script has a promise for, unless it has been given. It returns those
// that it has set, as arguments.
func (f *libraryFlags) takePromises(promises []script.Promise) (taken []string, _ error) {
	for _, p := range promises {
		flag := f.promises.Lookup(p.Name)
		switch {
		case flag == nil:
			return nil, fmt.Errorf("%v: there is no such promise; there are %s", p, strings.Join(f.promiseNames(), ", "))
		case flag.Changed:
			continue
		case p.Value == "" && flag.NoOptDefVal == "":
			return nil, fmt.Errorf("%v: it needs a value", p)
		case p.Value == "":
			p.Value = flag.NoOptDefVal
		}
		if err := f.promises.Set(p.Name, p.Value); err != nil {
			return nil, fmt.Errorf("promise %s: %w", p.Name, err)
		}
		taken = append(taken, promiseArgument(promiseOf(flag)))
	}
	return taken, nil
}

func (f *libraryFlags) promiseNames() (names []string) {
	f.promises.VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	return names
}

// promiseArgument returns the flag that makes a promise.
func promiseArgument(p script.Promise) string {
	return strings.TrimSuffix("--"+p.Name+"="+p.Value, "=")
}

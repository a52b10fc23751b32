// Buildtwin builds the twin of a package's test binary, and prints its path. It serves to try the rewriter
// on code that knows nothing of allocheck.
//
//	buildtwin PACKAGE [BUILD FLAG...]
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/allocheck/allocheck/internal/interleave/twin"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: buildtwin PACKAGE [BUILD FLAG...]")
	}
	built, err := twin.Build(context.Background(), twin.Program{Dir: ".", Package: os.Args[1], Flags: os.Args[2:]})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(built.Path)
}

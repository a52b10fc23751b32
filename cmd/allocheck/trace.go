package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/allocheck/allocheck/internal/compare"
	"github.com/allocheck/allocheck/internal/trace"
)

func init() { commands = append(commands, newTraceCommand) }

type traceFlags struct {
	compare.Options
	json bool
	html string
	page *output // what html names
}

func newTraceCommand() *cobra.Command {
	var f traceFlags
	cmd := &cobra.Command{
		Use:   "trace FILE",
		Short: "Compare the allocators on a real program's allocations (FILE may be - for standard input)",
		Long: `trace plays a real program's allocations through each allocator, checks every answer under the
allocator's model, and reports the memory and the time that each needs.

FILE is a glibc mtrace, a log of valgrind --trace-malloc=yes, lifetimes as CSV (id,lower,upper,size),
PyTorch's profiler JSON or memory snapshot, or a script from props.Record, gzipped or not.`,
		Example: `  allocheck trace corpus/traces/perl.mtrace.gz
  allocheck trace --capacity 16GiB --html report.html snapshot.pickle
  valgrind --trace-malloc=yes ./program 2>&1 >/dev/null | allocheck trace -`,
		RunE: f.trace,
	}
	flags := cmd.Flags()
	flags.Var((*sizeFlag)(&f.Capacity), "capacity", "give each allocator a region of `SIZE`, such as 5GB or 1.5GiB, and name the first request refused")
	flags.Var((*sizeFlag)(&f.Granule), "granule", "round blocks up to `SIZE` (default 16; 512 on a GPU; 1 for lifetimes)")
	flags.StringVar(&f.Library.Path, "lib", "", "add the C allocator in the shared library `FILE` to the table")
	flags.StringVar(&f.Library.Prefix, "prefix", "", "with --lib, what its functions' names start with, such as mi_ for mi_malloc")
	// Every event is checked without it, but scripts still pass it.
	flags.Bool("check-all", true, "")
	flags.Lookup("check-all").Hidden = true
	flags.BoolVar(&f.json, "json", false, "print one JSON object in place of the tables")
	flags.StringVar(&f.html, "html", "", "write a report to `FILE`, or with -, to standard output")
	return cmd
}

// A comparison is what came of one file.
type comparison struct {
	*trace.Trace
	file     string
	capacity uint64
	tables   []compare.Table
}

func (f *traceFlags) trace(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.New("trace takes one file, or - for standard input")
	}
	for flag, size := range map[string]uint64{"capacity": f.Capacity, "granule": f.Granule} {
		if size == 0 && cmd.Flags().Changed(flag) {
			return fmt.Errorf("--%s needs a value above 0", flag)
		}
	}
	if err := f.Check(); err != nil {
		return err
	}
	var err error
	if f.page, err = newOutput(cmd, "html", f.html, args[0], f.Library.Path); err != nil {
		return err
	}
	if os.Getenv("GOGC") == "" {
		// Millions of live blocks make large tables, and by default as much garbage would lie beside them.
		// A limit on memory would have the collector run all the time once they passed it.
		defer debug.SetGCPercent(debug.SetGCPercent(25))
	}
	c := &comparison{file: args[0], capacity: f.Capacity}
	if err := c.read(cmd); err != nil {
		return err
	}
	for _, warning := range c.Warnings {
		fmt.Fprintf(cmd.ErrOrStderr(), "warning: %s: %s\n", c.file, warning)
	}
	progress := startProgress(cmd.ErrOrStderr(), "events")
	f.Maps, f.Begin, f.Progress = f.html != "", progress.begin, progress.add
	c.tables, err = compare.Run(cmd.Context(), c.Trace, f.Options)
	if progress.stop(); err != nil {
		return err
	}
	return f.printResults(cmd, c)
}

func (c *comparison) read(cmd *cobra.Command) (err error) {
	path := c.file
	if path == "-" {
		c.file = "standard input"
	}
	progress := startProgress(cmd.ErrOrStderr(), "bytes")
	defer progress.stop()
	progress.begin("reading")
	c.Trace, err = interruptible(cmd.Context(), 0, func() (*trace.Trace, error) {
		from := cmd.InOrStdin()
		if path != "-" {
			file, err := os.Open(path)
			if err != nil {
				return nil, err
			}
			defer func() { _ = file.Close() }() // it was only read
			from = file
		}
		return trace.Read(cmd.Context(), c.file, countedReader{from, progress})
	})
	return err
}

type countedReader struct {
	from     io.Reader
	progress *progress
}

func (r countedReader) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	r.progress.add(int64(n))
	return n, err
}

func (f *traceFlags) printResults(cmd *cobra.Command, c *comparison) (err error) {
	pageErr := f.page.write(cmd.Context(), c.html) // first, since a closed pipe ends the process
	out := bufio.NewWriter(cmd.OutOrStdout())
	if f.json {
		err = writeJSON(out, c.json())
	} else {
		c.print(out)
	}
	err = errors.Join(err, pageErr, out.Flush())
	for _, table := range c.tables {
		for _, row := range table.Rows {
			if row.Failure != nil && err == nil {
				return errFound
			}
		}
	}
	return err
}

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/allocheck/allocheck/internal/base/atomicfile"
)

// An output is where a flag such as --html sends a document.
type output struct {
	flag, path string
	stdout     io.Writer // if the document goes there
}

// newOutput is called before any work. It refuses a path that cannot be written, or that is one of the
// command's inputs, among which - is standard input. For an empty path it returns nil.
//
// The path -, or any other name of standard output, gives that stream to the document alone: what cmd
// would print there goes to standard error, and --json is refused.
func newOutput(cmd *cobra.Command, flag, path string, inputs ...string) (*output, error) {
	if path == "" {
		return nil, nil
	}
	o := &output{flag: flag, path: path}
	if err := o.prepare(cmd, inputs); err != nil {
		return nil, fmt.Errorf("--%s: %w", flag, err)
	}
	return o, nil
}

func (o *output) prepare(cmd *cobra.Command, inputs []string) error {
	name, file, stdout := o.path, statPath(o.path), statOpen(cmd.OutOrStdout())
	if o.path == "-" {
		name, file = "standard output", stdout
	}
	for _, input := range inputs {
		info := statPath(input)
		if input == "-" {
			input, info = "on standard input", statOpen(cmd.InOrStdin())
		}
		if os.SameFile(file, info) && file.Mode().IsRegular() { // a terminal may well be both
			return fmt.Errorf("%s is the same file as the input %s, which would be overwritten", name, input)
		}
	}
	if o.path != "-" && (!os.SameFile(file, stdout) || os.SameFile(file, statPath(os.DevNull))) {
		return atomicfile.Check(o.path)
	}
	if json, _ := cmd.Flags().GetBool("json"); json { // false if the command has no such flag
		return errors.New("standard output cannot take both this and --json: name a file")
	}
	o.stdout = cmd.OutOrStdout()
	cmd.SetOut(newStream(cmd.Context(), cmd.ErrOrStderr()))
	return nil
}

// write writes the document that render makes. A nil output does nothing.
func (o *output) write(ctx context.Context, render func() ([]byte, error)) error {
	if o == nil {
		return nil
	}
	data, err := render()
	if err == nil && o.stdout != nil {
		_, err = o.stdout.Write(data)
	} else if err == nil {
		err = writeFile(ctx, o.path, data)
	}
	if err != nil {
		return fmt.Errorf("--%s: %w", o.flag, err)
	}
	return nil
}

// writeFile is atomicfile.Write, which after Ctrl-C gives up on a FIFO that nobody reads.
func writeFile(ctx context.Context, path string, data []byte) error {
	if !mayWait(statPath(path)) {
		return atomicfile.Write(path, data)
	}
	_, err := interruptible(ctx, writeGrace, func() (struct{}, error) { return struct{}{}, atomicfile.Write(path, data) })
	return err
}

// statPath describes a file, or returns nil. Whoever opens it reports the reason.
func statPath(path string) os.FileInfo {
	info, _ := os.Stat(path)
	return info
}

// statOpen describes the file behind a reader or a writer, which is why it takes any. It returns nil if there is none.
func statOpen(stream any) (info os.FileInfo) {
	if file, ok := stream.(interface{ Stat() (os.FileInfo, error) }); ok {
		info, _ = file.Stat()
	}
	return info
}

package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allocheck/allocheck/corpus"
	"github.com/allocheck/allocheck/internal/base/atomicfile"
	"github.com/allocheck/allocheck/internal/corpusdir"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/wire"
)

func newExportCommand() *cobra.Command {
	var from, target string
	cmd := &cobra.Command{
		Use:   "export FOLDER",
		Short: "Write scripts as inputs, for go-fuzz and libFuzzer to start from",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			inputs, err := corpusInputs(from, target)
			for i := 0; i < len(inputs) && err == nil; i++ {
				err = atomicfile.Write(filepath.Join(args[0], wire.FileName(inputs[i])), inputs[i])
			}
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "wrote %d inputs\n", len(inputs))
			}
			return err
		},
	}
	cmd.Flags().StringVar(&from, "from", "", "a `CORPUS` in place of the embedded one")
	addTargetFlag(cmd, &target, "only the scripts in the folder of this `TARGET`")
	return cmd
}

func corpusInputs(from, target string) (inputs [][]byte, err error) {
	var files []corpusdir.File
	if from != "" {
		if files, err = corpusdir.Load(from); err != nil {
			return nil, err
		}
	} else {
		for _, file := range corpus.All() {
			s, err := script.Parse(file.Path, strings.NewReader(file.Text))
			if err != nil {
				return nil, err
			}
			files = append(files, corpusdir.File{Folder: file.Target, Script: s})
		}
	}
	for _, f := range files {
		if target == "" || f.Folder == target {
			inputs = append(inputs, wire.Encode(f.Script))
		}
	}
	if len(inputs) == 0 {
		return nil, errors.New("the corpus has no such scripts")
	}
	return inputs, nil
}

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allocheck/allocheck/corpus"
	"github.com/allocheck/allocheck/internal/corpusdir"
	"github.com/allocheck/allocheck/internal/fuzzers"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/wire"
	"github.com/allocheck/allocheck/internal/wire/dictionary"
)

func newExportCommand() *cobra.Command {
	var from, target, words string
	cmd := &cobra.Command{
		Use:   "export FOLDER",
		Short: "Write scripts as inputs, for go-fuzz and libFuzzer to start from",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, folder := cmd.Context(), args[0]
			if os.SameFile(statPath(folder), statPath(from)) {
				return fmt.Errorf("%s is the corpus itself, and the inputs need a folder of their own", folder)
			}
			inputs, err := corpusInputs(ctx, from, target)
			if err != nil {
				return err
			}
			for _, input := range inputs {
				if ctx.Err() != nil {
					return context.Cause(ctx)
				}
				if err := writeFile(ctx, filepath.Join(folder, wire.FileName(input)), input); err != nil {
					return err
				}
			}
			if words != "" {
				if err := writeFile(ctx, words, dictionary.File()); err != nil {
					return err
				}
			}
			fmt.Fprintf(cmd.OutOrStdout(), "wrote %d inputs\n", len(inputs))
			return nil
		},
	}
	cmd.Flags().StringVar(&from, "from", "", "a `CORPUS` in place of the embedded one")
	cmd.Flags().StringVar(&words, "dict", "", "also write a dictionary for libFuzzer to this `FILE`")
	addTargetFlag(cmd, &target, "only the scripts in the folder of this `TARGET`")
	return cmd
}

func corpusInputs(ctx context.Context, from, target string) (inputs [][]byte, err error) {
	var files []corpusdir.File
	if from != "" {
		if files, err = loadCorpus(ctx, from); err != nil {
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
	if from == "" {
		inputs = append(inputs, fuzzers.GoFuzz.Seeds()...) // they suit libFuzzer too
	}
	return inputs, nil
}

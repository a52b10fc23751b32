package main

import (
	"fmt"
	"html"
	"strings"

	"github.com/allocheck/allocheck/internal/atomicfile"
)

// writeHTML writes the report of run and replay.
func writeHTML(path string, outcomes []outcome) error {
	var text strings.Builder
	printOutcomes(&text, outcomes, true)
	page := "<!doctype html><meta charset=utf-8><title>allocheck</title><pre>" + html.EscapeString(text.String()) + "</pre>\n"
	if err := atomicfile.Write(path, []byte(page)); err != nil {
		return fmt.Errorf("--html: %w", err)
	}
	return nil
}

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// merge joins the folders that shards have written. It reads every report before it changes anything.
func merge(o *options) (*report, error) {
	if len(o.args) == 0 {
		return nil, errors.New("merge needs the --out folders of the shards")
	}
	all := &report{Coverage: profile{}}
	for _, dir := range o.args {
		if abs, err := filepath.Abs(dir); err != nil || abs == o.out {
			return nil, fmt.Errorf("%s is a shard, so it cannot be --out as well", dir)
		}
		r, err := readReport(dir)
		if err != nil {
			return nil, err
		}
		all.Shards, all.Results, all.Notes = append(all.Shards, r.Shards...), append(all.Results, r.Results...), append(all.Notes, r.Notes...)
		for place, b := range r.Coverage {
			all.Coverage.add(place, b)
		}
	}
	all.noteMissingShards()
	err := clearFailures(o.out)
	for _, dir := range o.args {
		err = errors.Join(err,
			copyTree(filepath.Join(dir, corpusFolder), o.corpus),
			copyTree(filepath.Join(dir, failuresFolder), filepath.Join(o.out, failuresFolder)))
	}
	if err == nil {
		all.Corpus, err = trimCorpus(o.corpus)
	}
	return all, err
}

func readReport(dir string) (*report, error) {
	path := filepath.Join(dir, reportFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s is not what a finished shard leaves: %w", dir, err)
	}
	r := new(report)
	if err := json.Unmarshal(text, r); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

// noteMissingShards counts a shard that never reported as a job that broke, so that a night on
// which a machine died is not green.
func (r *report) noteMissingShards() {
	shards := 0
	for _, name := range r.Shards {
		_, n, _ := parseShard(name) // 0 for a report that was edited
		shards = max(shards, n)
	}
	for i := range shards {
		if name := fmt.Sprint(i+1, "/", shards); !slices.Contains(r.Shards, name) {
			r.Results = append(r.Results, result{Function: "shard " + name, Engine: "all", Status: statusBroken, Note: "it left no report"})
		}
	}
}

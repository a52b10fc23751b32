package nightly

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxShards bounds how many shards a merge lists as missing.
const maxShards = 10_000

// merge joins the folders that shards have written. Of a shard that left no report, it takes the files.
func merge(o *options, args []string) (*report, error) {
	if len(args) == 0 {
		return nil, errors.New("merge needs the --out folders of the shards")
	}
	dirs, err := shardFolders(args, o.out)
	if err != nil {
		return nil, err
	}
	all := &report{Coverage: profile{}}
	var unread []string
	for _, dir := range dirs {
		r, err := readReport(dir)
		if err != nil {
			unread = append(unread, err.Error())
			continue
		}
		all.Shards, all.Results, all.Notes = append(all.Shards, r.Shards...), append(all.Results, r.Results...), append(all.Notes, r.Notes...)
		for place, b := range r.Coverage {
			all.Coverage.add(place, b)
		}
	}
	all.noteMissingShards(o.expected, unread)
	if len(unread) < len(dirs) { // a mistyped name must not cost the last night's failures
		err = clearFailures(o.out)
	}
	for _, dir := range slices.DeleteFunc(dirs, func(dir string) bool { return !isShard(dir) }) {
		err = errors.Join(err,
			copyTree(filepath.Join(dir, corpusFolder), o.corpus),
			copyTree(filepath.Join(dir, failuresFolder), filepath.Join(o.out, failuresFolder)))
	}
	if err == nil {
		all.Corpus, err = trimCorpus(o.corpus)
	}
	return all, err
}

var shardEntries = []string{reportFile, junitFile, summaryFile, corpusFolder, failuresFolder}

func isShard(dir string) bool {
	return slices.ContainsFunc(shardEntries, func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	})
}

// shardFolders returns the folder of each shard that the arguments stand for, once. GitHub puts each of several
// artifacts in a folder inside the one that it downloads to, but a single artifact in that one itself. So both
// FOLDER and FOLDER/* may stand for one shard or for many.
func shardFolders(args []string, out string) ([]string, error) {
	var dirs []string
	for _, arg := range args {
		dir, err := filepath.Abs(arg)
		if err != nil {
			return nil, err
		}
		var inside []string
		switch {
		case isShard(dir):
		case slices.Contains(shardEntries, filepath.Base(dir)):
			dir = filepath.Dir(dir)
		default:
			entries, _ := os.ReadDir(dir) // reading its report says what is wrong
			for _, entry := range entries {
				if sub := filepath.Join(dir, entry.Name()); sub != out && isShard(sub) {
					inside = append(inside, sub)
				}
			}
		}
		if len(inside) == 0 {
			inside = []string{dir}
		}
		for _, dir := range inside {
			if dir == out {
				return nil, fmt.Errorf("%s is a shard, so it cannot be --out as well", arg)
			}
			if !slices.Contains(dirs, dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs, nil
}

func readReport(dir string) (*report, error) {
	path := filepath.Join(dir, reportFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	r := new(report)
	if err := json.Unmarshal(text, r); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(r.Shards) == 0 {
		return nil, fmt.Errorf("%s is not the report of a shard", path)
	}
	return r, nil
}

// noteMissingShards counts a shard that never reported as a job that broke, so that a night on
// which a machine died is not green. unread says why each folder without a report has none.
func (r *report) noteMissingShards(shards int, unread []string) {
	for _, name := range r.Shards {
		_, n, _ := parseShard(name) // 0 for a report that was edited
		shards = max(shards, min(n, maxShards))
	}
	var missing []string
	for i := range shards {
		if name := fmt.Sprint(i+1, "/", shards); !slices.Contains(r.Shards, name) {
			missing = append(missing, "shard "+name)
		}
	}
	for len(missing) < len(unread) {
		missing = append(missing, "unknown shard")
	}
	note := strings.Join(append([]string{"it left no report"}, unread...), "\n")
	for _, name := range missing {
		r.Results = append(r.Results, result{Function: name, Engine: "all", Status: statusBroken, Note: note})
	}
}

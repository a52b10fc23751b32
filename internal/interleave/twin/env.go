package twin

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

type goEnv struct {
	GOCACHE, GOMODCACHE, GOMOD, GOWORK, GOFLAGS, GOROOT string

	modfile string // the whole path of the one that GOFLAGS names, if any
}

func (b *builder) loadEnv() error {
	out, err := b.goCommand("env", "-json", "GOCACHE", "GOMODCACHE", "GOMOD", "GOWORK", "GOFLAGS", "GOROOT")
	if err != nil {
		return err
	}
	if err := json.Unmarshal(out, &b.env); err != nil {
		return fmt.Errorf("go env: %w", err)
	}
	if b.env.flag("overlay") != "" {
		return errors.New("GOFLAGS has an overlay already")
	}
	if name := b.env.flag("modfile"); name != "" {
		b.env.modfile, err = findUpwards(b.Dir, name)
	}
	return err
}

// flagWord matches a word of GOFLAGS, which may stand in quotes as a whole.
var flagWord = regexp.MustCompile(`"([^"]*)"|'([^']*)'|(\S+)`)

// flag returns the value that GOFLAGS gives a flag, or "".
func (e *goEnv) flag(name string) (value string) {
	for _, match := range flagWord.FindAllStringSubmatch(e.GOFLAGS, -1) {
		if rest, ok := strings.CutPrefix(strings.TrimLeft(strings.Join(match[1:], ""), "-"), name+"="); ok {
			value = rest
		}
	}
	return value
}

// findUpwards resolves a path that was given to go test, which was most likely run in dir or above it.
func findUpwards(dir, name string) (string, error) {
	if filepath.IsAbs(name) {
		return name, nil
	}
	dir, err := filepath.Abs(dir)
	for ; err == nil; dir = filepath.Dir(dir) {
		if _, missing := os.Stat(filepath.Join(dir, name)); missing == nil {
			return filepath.Join(dir, name), nil
		} else if dir == filepath.Dir(dir) {
			err = fmt.Errorf("GOFLAGS names %s, which is not in the test's folder or above it; give its whole path", name)
		}
	}
	return "", err
}

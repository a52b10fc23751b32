package twin

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A listed is a package as `go list` describes it.
type listed struct {
	ImportPath, Dir, Export, BuildID, Name string
	Standard                               bool
	Module                                 *module
	GoFiles, CgoFiles, SFiles, SysoFiles   []string
	Deps                                   []string
	ImportMap                              map[string]string
}

type module struct {
	Path, Version, Dir, GoMod, GoVersion string
	Main                                 bool
}

// path returns the import path without the note that marks a variant for tests.
func (p *listed) path() string {
	path, _, _ := strings.Cut(p.ImportPath, " ")
	return path
}

func (b *builder) goCommand(args ...string) ([]byte, error) {
	cmd := exec.CommandContext(b.ctx, "go", args...)
	cmd.Dir = b.Dir
	out, err := cmd.Output()
	var exit *exec.ExitError
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, errors.New("there is no go command in PATH")
	case errors.As(err, &exit):
		const mostLines = 4
		lines := strings.Split(strings.TrimSpace(string(exit.Stderr)), "\n")
		return nil, fmt.Errorf("go %s: %s", args[0], strings.Join(lines[:min(len(lines), mostLines)], ", "))
	}
	return out, err
}

// load asks the go command for the program's packages, and has them compiled, as they mostly are already.
func (b *builder) load() error {
	if err := b.loadEnv(); err != nil {
		return err
	}
	const fields = "-json=ImportPath,Dir,Export,BuildID,Name,Standard,Module,GoFiles,CgoFiles,SFiles,SysoFiles,Deps,ImportMap"
	out, err := b.goCommand(slices.Concat([]string{"list", "-deps", "-export", "-buildvcs=false", fields, "-test"}, b.buildFlags(), []string{b.Package})...)
	if err != nil {
		return err
	}
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		p := new(listed)
		if err := decoder.Decode(p); err != nil {
			return fmt.Errorf("go list: %w", err)
		}
		b.packages = append(b.packages, p)
	}
	b.dropUnlinked()
	b.cache = cache(filepath.Join(b.env.GOCACHE, "allocheck"))
	rewriter := time.Now().String() // where it is not linked, nothing says that it is the same as last time
	if i := slices.IndexFunc(b.packages, func(p *listed) bool { return p.path() == ownModule+"/internal/interleave/twin" }); i >= 0 {
		rewriter = b.packages[i].BuildID
	}
	b.salt = fmt.Sprint(rewriter, b.Flags, b.env.GOMOD, b.env.GOWORK)
	return nil
}

// dropUnlinked drops the packages in whose place a test has variants.
func (b *builder) dropUnlinked() {
	root := b.packages[len(b.packages)-1] // it comes after all that it needs
	b.packages = slices.DeleteFunc(b.packages, func(p *listed) bool {
		_, linked := slices.BinarySearch(root.Deps, p.ImportPath)
		return p != root && !linked
	})
}

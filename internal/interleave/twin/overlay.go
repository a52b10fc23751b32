package twin

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"go/importer"
	"go/token"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/allocheck/allocheck/internal/interleave/hook"
	"github.com/allocheck/allocheck/internal/interleave/rewrite"
	"github.com/allocheck/allocheck/internal/machine"
)

// An overlay maps the paths that the go command sees to the files that it reads.
type overlay map[string]string

// writeOverlay writes the file for the flag -overlay into scratch, and returns its path.
func (b *builder) writeOverlay(scratch string, chosen []*listed) (string, error) {
	main, err := b.mainModule()
	if err != nil {
		return "", err
	}
	o := overlay{}
	if err := o.addHooks(scratch, filepath.Join(main.Dir, machine.HookFolder)); err != nil {
		return "", err
	}
	moved, err := b.leaveModuleCache(o, scratch, b.cachedModules(chosen))
	if err != nil {
		return "", err
	}
	folders, err := b.rewriteAll(chosen, main.Path+"/"+machine.HookFolder)
	if err != nil {
		return "", err
	}
	for i, p := range chosen {
		dir := p.Dir
		if to, ok := moved[p.Module.Path]; ok {
			dir = to + strings.TrimPrefix(p.Dir, p.Module.Dir)
		}
		for _, name := range p.sources() {
			o[filepath.Join(dir, name)] = filepath.Join(folders[i], name)
		}
	}
	data, err := json.Marshal(struct{ Replace overlay }{o})
	if err != nil {
		return "", err
	}
	path := filepath.Join(scratch, "overlay.json")
	return path, os.WriteFile(path, data, 0o600)
}

func (p *listed) sources() []string { return slices.Concat(p.GoFiles, p.CgoFiles) }

func (b *builder) mainModule() (*module, error) {
	for _, p := range slices.Backward(b.packages) {
		if p.Module != nil && p.Module.Main {
			return p.Module, nil
		}
	}
	out, err := b.goCommand("list", "-m", "-json", "-modfile="+b.env.modfile)
	if err != nil {
		return nil, err
	}
	main := new(module)
	return main, json.NewDecoder(strings.NewReader(string(out))).Decode(main)
}

// addHooks puts a copy of package hook in dir.
func (o overlay) addHooks(scratch, dir string) error {
	const language = "//go:build go1.23\n\n" // whatever the module's is
	names, err := fs.Glob(hook.Source, "*.go")
	for _, name := range names {
		if name != hook.SourceFile && !strings.HasSuffix(name, "_test.go") {
			text, readErr := hook.Source.ReadFile(name)
			o[filepath.Join(dir, name)] = filepath.Join(scratch, name)
			err = errors.Join(err, readErr, os.WriteFile(filepath.Join(scratch, name), append([]byte(language), text...), 0o600))
		}
	}
	return err
}

func (b *builder) cachedModules(chosen []*listed) (all []*module) {
	for _, p := range chosen {
		cached := strings.HasPrefix(p.Dir, filepath.Clean(b.env.GOMODCACHE)+string(filepath.Separator))
		if cached && !slices.ContainsFunc(all, func(m *module) bool { return m.Path == p.Module.Path }) {
			all = append(all, p.Module)
		}
	}
	return all
}

// leaveModuleCache replaces modules by links to them, since no overlay may lie in the module cache. It returns
// the links by the path of the module. Their names last, so that Go's build cache is of use.
func (b *builder) leaveModuleCache(o overlay, scratch string, modules []*module) (map[string]string, error) {
	if len(modules) == 0 {
		return nil, nil
	}
	command, original := "mod", cmp.Or(b.env.modfile, b.env.GOMOD)
	if b.env.GOWORK != "" && b.env.GOWORK != "off" {
		command, original = "work", b.env.GOWORK
	}
	moved, args := map[string]string{}, []string{command, "edit", "-print"}
	for _, m := range modules {
		link, err := b.cache.entry(links, hash(m.Dir), func(path string) error { return os.Symlink(m.Dir, path) })
		if err != nil {
			return nil, err
		}
		moved[m.Path], o[filepath.Join(link, "go.mod")] = link, m.GoMod // an old module has none of its own
		args = append(args, fmt.Sprintf("-replace=%s@%s=%s", m.Path, m.Version, link))
	}
	edited, err := b.goCommand(append(args, original)...)
	if err != nil {
		return nil, err
	}
	o[original] = filepath.Join(scratch, "go."+command)
	return moved, os.WriteFile(o[original], edited, 0o600)
}

// rewriteAll returns the folder with the new files of each package.
func (b *builder) rewriteAll(chosen []*listed, hookPath string) ([]string, error) {
	folders, errs := make([]string, len(chosen)), make([]error, len(chosen))
	var group sync.WaitGroup
	slots := make(chan struct{}, runtime.GOMAXPROCS(0))
	for i, p := range chosen {
		slots <- struct{}{}
		group.Go(func() {
			defer func() { <-slots }()
			folders[i], errs[i] = b.cache.entry(rewritten, b.key(p), func(dir string) error { return b.rewrite(p, hookPath, dir) })
		})
	}
	group.Wait()
	return folders, cmp.Or(errs...)
}

func (b *builder) rewrite(p *listed, hookPath, dir string) (err error) {
	defer func() { // the search can do without a twin, and go/importer panics at the files of another Go
		if v := recover(); v != nil {
			err = fmt.Errorf("cannot instrument %s: panic: %v", p.path(), v)
		}
	}()
	const unversioned = "1.16" // what the go command takes a module without a go line for
	source := rewrite.Package{
		Path: p.path(), GoVersion: "go" + cmp.Or(p.Module.GoVersion, unversioned), HasCgo: len(p.CgoFiles) > 0,
		Importer: importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
			i := slices.IndexFunc(b.packages, func(other *listed) bool { return other.ImportPath == cmp.Or(p.ImportMap[path], path) })
			if i < 0 {
				return nil, fs.ErrNotExist
			}
			return os.Open(b.packages[i].Export)
		}),
	}
	for _, name := range p.sources() {
		source.Files = append(source.Files, filepath.Join(p.Dir, name))
	}
	texts, err := rewrite.Rewrite(source, hookPath)
	if err != nil {
		return fmt.Errorf("cannot instrument %s: %w", p.path(), err)
	}
	err = os.Mkdir(dir, 0o777)
	for i, name := range p.sources() {
		err = cmp.Or(err, os.WriteFile(filepath.Join(dir, name), texts[i], 0o666))
	}
	return err
}

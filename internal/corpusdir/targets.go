package corpusdir

import (
	"path/filepath"
	"strings"

	"github.com/allocheck/allocheck/internal/bridge"
	"github.com/allocheck/allocheck/internal/machine"
)

// Targets say which target a file belongs to.
type Targets struct {
	ByName map[string]machine.Target
	Forced string // if set, every file is this target's
}

// targetOf names the target of a file under root. It goes by the innermost part of the path that is a
// target's name or a fuzz function's, and reports unknown for a function that is no built-in target's. The
// folders above root do not count, or every file under ~/queue would be the queue's.
func (t Targets) targetOf(root, path string) (name string, unknown bool) {
	if t.Forced != "" {
		return t.Forced, false
	}
	depth := 2 // the file and root
	if folder := folderOf(root, path); folder != "." {
		depth += 1 + strings.Count(folder, "/")
	}
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	parts := strings.Split(filepath.ToSlash(path), "/")
	for end := len(parts); end > max(len(parts)-depth, 0); end-- {
		function, _, _ := strings.Cut(parts[end-1], "-")
		tail := "/" + strings.Join(parts[:end], "/")
		for candidate := range t.ByName {
			if bridge.FuzzName(candidate) == function || strings.HasSuffix(tail, "/"+candidate) && len(candidate) > len(name) {
				name = candidate
			}
		}
		if name != "" || strings.HasPrefix(function, "Fuzz") {
			return name, name == ""
		}
	}
	return "", false
}

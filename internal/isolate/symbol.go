package isolate

import (
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// A mapping is a part of a file that a process runs as code.
type mapping struct {
	Start, End, Offset uint64
	Path               string
}

// codeMappings lists this process's libraries. It has none where there is no /proc.
func codeMappings() []mapping {
	table, _ := os.ReadFile("/proc/self/maps")
	self, _ := os.Executable()
	var all []mapping
	for line := range strings.Lines(string(table)) {
		var m mapping
		var permissions string
		slash := strings.IndexByte(line, '/')
		if slash < 0 || !strings.Contains(line[:slash], "xp ") {
			continue
		}
		if _, err := fmt.Sscanf(line, "%x-%x %s %x", &m.Start, &m.End, &permissions, &m.Offset); err == nil {
			if m.Path = strings.TrimSpace(line[slash:]); m.Path != self {
				all = append(all, m)
			}
		}
	}
	return all
}

// A location is a place in a library's file.
type location struct {
	path   string
	offset uint64
}

// descriptions caches the text for each location, since shrinking meets the same crash many times.
var descriptions sync.Map

// symbolize names the function and line at pc as far as its library's symbols tell, or returns "".
func symbolize(code []mapping, pc uint64) string {
	i := slices.IndexFunc(code, func(m mapping) bool { return m.Start <= pc && pc < m.End })
	if i < 0 {
		return ""
	}
	at := location{code[i].Path, pc - code[i].Start + code[i].Offset}
	text, ok := descriptions.Load(at)
	if !ok {
		text = at.describe()
		descriptions.Store(at, text)
	}
	return text.(string)
}

func (at location) describe() string {
	library := filepath.Base(at.path)
	file, err := elf.Open(at.path)
	if err != nil {
		return fmt.Sprintf("in %s+%#x", library, at.offset)
	}
	defer file.Close() //nolint:errcheck // only read
	address := linkedAddress(file, at.offset)
	return fmt.Sprintf("in %s%s+%#x%s", functionAt(file, address), library, address, lineAt(file, address))
}

func linkedAddress(file *elf.File, offset uint64) uint64 {
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_LOAD && offset-segment.Off < segment.Filesz {
			return offset - segment.Off + segment.Vaddr
		}
	}
	return offset
}

func functionAt(file *elf.File, address uint64) string {
	static, _ := file.Symbols() // a stripped library has only the dynamic ones
	dynamic, _ := file.DynamicSymbols()
	for _, s := range append(static, dynamic...) {
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && address-s.Value < s.Size {
			return s.Name + ", "
		}
	}
	return ""
}

func lineAt(file *elf.File, address uint64) string {
	data, err := file.DWARF()
	if err != nil {
		return ""
	}
	unit, err := data.Reader().SeekPC(address)
	if err != nil {
		return ""
	}
	var line dwarf.LineEntry
	if lines, _ := data.LineReader(unit); lines == nil || lines.SeekPC(address, &line) != nil || line.File == nil {
		return ""
	}
	return fmt.Sprintf("\n\t%s:%d", line.File.Name, line.Line)
}

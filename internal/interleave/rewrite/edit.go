package rewrite

import (
	"bytes"
	"cmp"
	"go/ast"
	"go/token"
	"slices"
	"strings"
)

// An editor collects edits of a file in any order, and nests them by the nodes that they wrap.
type editor struct {
	source []byte
	base   token.Pos // of its first byte
	edits  []edit
}

type edit struct {
	from, to token.Pos
	stage    stage
	rank     int // within its stage; the lower comes first
	text     string
	moved    []ast.Expr // if set, their source comes first, with its own edits
}

// A stage orders the edits at one position.
type stage uint8

const (
	closes stage = iota
	opens
	replaces
)

// wrap puts text on both sides of a node. Of two wraps of one node, the earlier is the outer.
func (e *editor) wrap(n ast.Node, before, after string) {
	length := int(n.End() - n.Pos())
	e.edits = append(e.edits, edit{from: n.Pos(), to: n.Pos(), stage: opens, rank: -length, text: before})
	e.edits = append(e.edits, edit{from: n.End(), to: n.End(), stage: closes, rank: length, text: after})
}

func (e *editor) before(n ast.Node, text string) { e.wrap(n, text, "") }
func (e *editor) after(n ast.Node, text string)  { e.wrap(n, "", text) }

// atStart puts text at the start of a block, after a list of expressions that is moved out of replaced source.
func (e *editor) atStart(b *ast.BlockStmt, text string, moved ...ast.Expr) {
	e.edits = append(e.edits, edit{from: b.Lbrace + 1, to: b.Lbrace + 1, stage: opens, rank: -int(b.End() - b.Pos()), text: text, moved: moved})
}

// atEnd puts text at the end of a block.
func (e *editor) atEnd(b *ast.BlockStmt, text string) {
	e.edits = append(e.edits, edit{from: b.Rbrace, to: b.Rbrace, stage: opens, text: text})
}

// replace replaces some source. Its line ends follow text, which must be such that they end no statement.
func (e *editor) replace(from, to token.Pos, text string) {
	lines := strings.Repeat("\n", strings.Count(e.text(from, to), "\n"))
	e.edits = append(e.edits, edit{from: from, to: to, stage: replaces, text: text + lines})
}

func (e *editor) text(from, to token.Pos) string { return string(e.source[from-e.base : to-e.base]) }

// writeTo writes the edited source.
func (e *editor) writeTo(out *bytes.Buffer) {
	order := make([]int, len(e.edits))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int {
		a, b := &e.edits[i], &e.edits[j]
		if a.stage == closes {
			i, j = j, i
		}
		return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.stage, b.stage), cmp.Compare(a.rank, b.rank), cmp.Compare(i, j))
	})
	e.writePart(out, order, e.base, e.base+token.Pos(len(e.source)))
}

// writePart drops the edits inside what another replaces.
func (e *editor) writePart(out *bytes.Buffer, order []int, from, to token.Pos) {
	for _, i := range order {
		if next := &e.edits[i]; next.from >= from && next.to <= to {
			out.WriteString(e.text(from, next.from))
			if next.moved != nil {
				e.writePart(out, order, next.moved[0].Pos(), next.moved[len(next.moved)-1].End())
			}
			out.WriteString(next.text)
			from = next.to
		}
	}
	out.WriteString(e.text(from, to))
}

package nasty // which the test saves with a byte order mark and CRLF

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
)

//go:embed embedded.txt
var embedded string

func TestEmbed(t *testing.T) { want(t, "embedded", embedded) }

func here() string {
	_, file, line, _ := runtime.Caller(1)
	return fmt.Sprint(filepath.Base(file), ":", line)
}

// at checks that the line of its call has a mark.
func at(t *testing.T, mark int) int {
	t.Helper()
	_, file, line, _ := runtime.Caller(1)
	source, err := os.ReadFile(file)
	if lines := strings.Split(string(source), "\n"); err != nil || !strings.Contains(lines[0], "package nasty") || !strings.Contains(lines[line-1], fmt.Sprintf("at(t, %d)", mark)) {
		t.Errorf("mark %d is not at %s:%d", mark, file, line)
	}
	return mark
}

func TestLinesStay(t *testing.T) {
	b, c, texts := &box{}, make(chan int, 9), make(chan string, 1)
	var _ sync. // a comment
			Mutex
	c <- // a comment
	at(t, 1)
	b.
		n += /* a
		comment */at(t, 2) +
			<-c
	texts <- `a
b`
	for k, v := range map[int]int{
		at(t, 3): 1,
	} {
		at(t, 4)
		b.n += k + v
	}
	select {
	case c <- at(t, 5):
		at(t, 6)
	}
	at(t, 7)
	select {
	default: // a comment
	}
	if b.n > 0 &&
		at(t, 8) > 0 {
		want(t, "7 a\nb", b.n, <-texts)
	}
loop:
	for b.n = 0; b.n < 3; b.n += at(t, 1) {
		for b.n == 0 {
			continue loop
		}
		if b.n == 1 {
			continue
		}
		at(t, 9)
	}
	at(t, 10)
	for map[int]int{}[at(t, 11)] = range filled(1) {
		at(t, 12)
	}
}

func TestLineDirectives(t *testing.T) {
	b := &box{}
//line grammar.y:100
	b.text += here()
	select {
	default:
		b.text += " " + here()
//line other.y:200
	}
	want(t, "grammar.y:100 grammar.y:103 other.y:201", b.text, here())
} // and no line end

package main

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/allocheck/allocheck/internal/report"
)

// A progress keeps one line of a terminal up to date. Anywhere else it prints nothing.
type progress struct {
	stop func() // clears the line; it may be called twice

	mu    sync.Mutex // guards the rest
	label string
	count int64
}

// startProgress counts things called unit, on w.
func startProgress(w io.Writer, unit string) *progress {
	p := &progress{stop: func() {}}
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return p
	}
	quit := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() { p.draw(file, unit, quit) })
	p.stop = sync.OnceFunc(func() {
		close(quit)
		drawing.Wait()
	})
	return p
}

// begin names the current piece of work, and counts from 0.
func (p *progress) begin(label string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.label, p.count = label, 0
}

func (p *progress) add(n int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.count += n
}

func (p *progress) draw(terminal *os.File, unit string, quit <-chan struct{}) {
	const clearLine = "\r\x1b[K"
	defer fmt.Fprint(terminal, clearLine)
	ticks := time.Tick(100 * time.Millisecond)
	for start := time.Now(); ; {
		select {
		case <-quit:
			return
		case <-ticks:
		}
		p.mu.Lock()
		line := []rune(fmt.Sprintf("%v  %s  %s %s", time.Since(start).Truncate(time.Second), p.label, report.Number(p.count), unit))
		p.mu.Unlock()
		if width, _, err := term.GetSize(int(terminal.Fd())); err == nil && width > 0 {
			line = line[:min(len(line), width-1)] // a line that wraps cannot be cleared
		}
		fmt.Fprint(terminal, clearLine, string(line))
	}
}

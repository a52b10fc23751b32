//go:build unix

package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"
)

func TestASignalEndsTheContext(t *testing.T) {
	ctx := untilSignal()
	mustSucceed(t, unix.Kill(os.Getpid(), unix.SIGTERM))
	if <-ctx.Done(); !errors.Is(context.Cause(ctx), errInterrupted) {
		t.Error(context.Cause(ctx))
	}
}

// interruptReading runs a command, and interrupts it once it has opened a FIFO that never has anything to read.
func interruptReading(t *testing.T, fifo, line string) {
	t.Helper()
	mustSucceed(t, unix.Mkfifo(fifo, 0o666))
	ctx, interrupt := context.WithCancelCause(t.Context())
	ended := make(chan ran)
	go func() { ended <- runCommand(ctx, "", strings.Fields(line)...) }()
	openForTest(t, fifo, os.O_WRONLY)
	interrupt(errInterrupted)
	if r := <-ended; r.status != exitError || !strings.HasSuffix(r.stderr, "interrupted\n") {
		t.Errorf("%s: %+v", line, r)
	}
	mustSucceed(t, os.Remove(fifo))
}

func TestAnInterruptEndsARead(t *testing.T) {
	inCorpusFolder(t, map[string]string{"one/a.ops": sixteen})
	for _, line := range []string{
		"corpus merge --into c one fifo.ops", "corpus dedupe fifo.ops", "corpus minimise fifo.ops", "corpus export --from fifo.ops c", "trace fifo.ops",
		"replay treap fifo.ops",
	} {
		interruptReading(t, "fifo.ops", line)
	}
	wantCorpus(t, ".", "one/a.ops")
}

// cancelOnWrite interrupts a command at the first line that it prints.
type cancelOnWrite context.CancelFunc

func (cancel cancelOnWrite) Write(p []byte) (int, error) {
	cancel()
	return len(p), nil
}

func TestAnInterruptStopsRemoving(t *testing.T) {
	inCorpusFolder(t, map[string]string{"c/a.ops": sixteen, "c/b.ops": sixteen, "c/c.ops": sixteen})
	ctx, cancel := context.WithCancel(t.Context())
	if status := execute(ctx, []string{"corpus", "dedupe", "c"}, nil, cancelOnWrite(cancel), cancelOnWrite(cancel)); status != exitError {
		t.Errorf("the status is %d", status)
	}
	wantCorpus(t, "c", "a.ops", "c.ops")
}

func TestAnInterruptEndsAWriteThatNobodyReads(t *testing.T) {
	t.Parallel() // it waits out the grace
	ctx, interrupt := context.WithCancelCause(t.Context())
	interrupt(errInterrupted)
	fifo := filepath.Join(t.TempDir(), "fifo")
	r, w, err := os.Pipe()
	mustSucceed(t, err, unix.Mkfifo(fifo, 0o666))
	var errs [2]error
	var writers sync.WaitGroup
	writers.Go(func() { errs[0] = writeFile(ctx, fifo, nil) })
	writers.Go(func() { _, errs[1] = newStream(ctx, w).Write(make([]byte, 4<<20)) })
	if writers.Wait(); errs != [2]error{errInterrupted, errInterrupted} {
		t.Error(errs)
	}
	openForTest(t, fifo, os.O_RDONLY) // which lets the write end
	mustSucceed(t, r.Close(), w.Close())
}

func TestCorpusPassesOverWhatIsNoRegularFile(t *testing.T) {
	inCorpusFolder(t, map[string]string{"c/treap/a.ops": sixteen})
	mustSucceed(t, unix.Mkfifo("c/treap/input", 0o666), unix.Mkfifo("c/treap/fifo.ops", 0o666), os.Symlink("input", "c/treap/link.ops"))
	callCorpus(t, "import --into d c", 0, `added 1, .*\n(left out c/treap/.*, which is no regular file\n){3}$`)
	callCorpus(t, "merge --into c d", 0, "added 0, duplicates 1")
	callCorpus(t, "dedupe c", 0, "kept 1, removed 0")
	callCorpus(t, "minimise c", 0, "1 of 1 scripts")
	callCorpus(t, "export --from c e", 0, "wrote 1 inputs")
}

func TestCorpusLeavesNoLinkDangling(t *testing.T) {
	inCorpusFolder(t, map[string]string{"c/treap/a.ops": sixteen, "c/treap/0000000000000001.ops": sixteen})
	mustSucceed(t, os.Symlink("0000000000000001.ops", "c/treap/link.ops"))
	callCorpus(t, "dedupe c", 0, "kept 3, removed 0")
	callCorpus(t, "minimise c", 0, "3 of 3 scripts")
}

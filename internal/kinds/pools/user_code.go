package pools

import (
	"fmt"

	"github.com/allocheck/allocheck/internal/gocode"
	"github.com/allocheck/allocheck/internal/kinds/action"
	"github.com/allocheck/allocheck/internal/kinds/batches/batchdef"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/device"
	"github.com/allocheck/allocheck/internal/kinds/pools/pooldef"
	"github.com/allocheck/allocheck/internal/script"
)

// The functions through which the statements do what a userMachine does. A block is nil if it was
// refused, as it may be once the pool has been changed.
const (
	blockType = `type block struct {
	ptr  gpu.Ptr
	size int
	fill byte
	s    gpu.Stream
}`
	kernelHelper = `mock.NewKernel("read", func(r *mock.Run, args []uint64) {
	%s
})`
	readOnly     = `r.Read(gpu.Ptr(args[0]), int(args[1]))`
	readAndCheck = `changed = bytes.Count(` + readOnly + `, []byte{byte(args[2])}) != int(args[1]) || changed`
	allocHelper  = `func(size int, s gpu.Stream, fill byte) *block {
	ptr, err := pool.Alloc(size, s)
	if err != nil {
		return nil
	}
	s.Memset(ptr, fill, size)
	return &block{ptr, size, fill, s}
}`
	useHelper = `func(b *block, s gpu.Stream) error {
	if b == nil {
		return nil
	}
	if s != b.s {
		b.s.Record(event)
		s.Wait(event)
	}
	s.Launch(read, gpu.Grid{}, uint64(b.ptr), uint64(b.size), uint64(b.fill))
	return pool.Use(b.ptr, s)
}`
	freeHelper = `func(b *block) error {
	if b == nil {
		return nil
	}
	b.s.Launch(read, gpu.Grid{}, uint64(b.ptr), uint64(b.size), uint64(b.fill))
	return pool.Free(b.ptr, b.s)
}`
)

// blockVar is gocode.Var, but for the name that the device has.
func blockVar(name script.Name) string {
	if v := gocode.Var(name); v != "d" {
		return v
	}
	return "d_"
}

func streamVar(arg uint64) string { return fmt.Sprint("s", arg%numStreams) }

// WriteCode implements gocode.Target.
func (UserTarget) WriteCode(w *gocode.Writer) {
	w.Assign("d", "%s", device.MockCode(w.Script.Params[script.Seed]))
	for i := range uint64(numStreams) {
		w.Assign(streamVar(i)+", _", "d.NewStream()")
	}
	w.Assign("event, _", "d.NewEvent()")
	w.OpenWith("pool", "d")
	w.Line(blockType)
	body := readOnly
	if w.Violation.Rule == blockdef.RuleContent {
		body = readAndCheck
	}
	w.Helper("changed", "false")
	w.Helper("read", fmt.Sprintf(kernelHelper, body))
	w.Helper("alloc", allocHelper)
	w.Helper("use", useHelper)
	w.Helper("free", freeHelper)
	w.Keep(blockVar, "make([]*block, %d)")
	for _, s := range w.Steps() {
		writeStep(w, &s)
	}
}

func writeStep(w *gocode.Writer, s *script.Step) {
	switch s.Op {
	case blockdef.Alloc, pooldef.AllocOn, pooldef.AllocOOM:
		writeAlloc(w, s)
	case blockdef.Free:
		w.Assign("err", "free(%s)", blockVar(s.Name))
	case pooldef.UseOn:
		w.Assign("err", "use(%s, %s)", blockVar(s.Name), streamVar(s.Args[0]))
	case pooldef.SyncOn:
		w.Line("%s.Synchronize(context.Background())", streamVar(s.Args[0]))
	case batchdef.Elapse:
		w.Line("for n := uint64(%d); n > 0 && d.Step(); n-- { // some of the pending work runs\n}", s.Args[0])
	case pooldef.Trim:
		w.Assign("err", "pool.Trim()")
	case commondef.Close:
		w.Line("if pool.Close != nil {\n\terr = pool.Close()\n}")
		w.Line("s0.Close()\ns1.Close()\ns2.Close()\nevent.Close()\nd.Close()")
	default:
		action.WriteStep(w, "pool", *s)
	}
}

func writeAlloc(w *gocode.Writer, s *script.Step) {
	size, _, refusals := request(s)
	if refusals > 0 {
		w.Line("for n := range %d {\n\td.Fail(mock.Fault{Call: mock.CallAlloc, Nth: n + 1})\n}", refusals)
		defer w.Line("d.Disarm()")
	}
	fill := fmt.Sprint(fillByte(s.Name))
	if w.InLoop() {
		fill = fmt.Sprintf("byte(1+(%v)%%199)", w.Name()) // as fillByte does
	}
	w.Assign(blockVar(s.Name), "alloc(%d, %s, %s)", size, streamVar(s.Args[1]), fill)
}

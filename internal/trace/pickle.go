package trace

import (
	"bufio"
	"errors"
	"fmt"
	"io"
)

// The opcodes of Python's pickle, protocols 0 to 5, by their names in pickletools.
const (
	opMark, opStop, opPop, opPopMark, opDup                   = '(', '.', '0', '1', '2'
	opProto, opFrame                                          = 0x80, 0x95
	opNone, opNewTrue, opNewFalse, opFloat, opBinFloat        = 'N', 0x88, 0x89, 'F', 'G'
	opInt, opLong, opBinInt, opBinInt1, opBinInt2             = 'I', 'L', 'J', 'K', 'M'
	opLong1, opLong4                                          = 0x8a, 0x8b
	opString, opBinString, opShortBinString                   = 'S', 'T', 'U'
	opUnicode, opBinUnicode, opShortBinUnicode, opBinUnicode8 = 'V', 'X', 0x8c, 0x8d
	opBinBytes, opShortBinBytes, opBinBytes8, opByteArray8    = 'B', 'C', 0x8e, 0x96
	opEmptyList, opList, opAppend, opAppends                  = ']', 'l', 'a', 'e'
	opEmptyTuple, opTuple, opTuple1, opTuple2, opTuple3       = ')', 't', 0x85, 0x86, 0x87
	opEmptySet, opAddItems, opFrozenSet                       = 0x8f, 0x90, 0x91
	opEmptyDict, opDict, opSetItem, opSetItems                = '}', 'd', 's', 'u'
	opGet, opBinGet, opLongBinGet                             = 'g', 'h', 'j'
	opPut, opBinPut, opLongBinPut, opMemoize                  = 'p', 'q', 'r', 0x94

	// These name, call or build with code.
	opGlobal, opStackGlobal, opInst, opObj, opNewObj, opNewObjEx = 'c', 0x93, 'i', 'o', 0x81, 0x92
	opReduce, opBuild, opPersID, opBinPersID                     = 'R', 'b', 'P', 'Q'
	opExt1, opExt2, opExt4                                       = 0x82, 0x83, 0x84

	newestProtocol = 5
)

// An unpickler runs the opcodes that build plain data. Libraries for this would keep every stack
// frame, and have no limit on memory.
type unpickler struct {
	pickleInput
	stack []value
	marks []int
	memo  []value
	bytes int // of memory, but for the stack
}

var errMalformed = errors.New("the pickle is damaged")

func unpickle(from *bufio.Reader) (value, error) {
	u := &unpickler{pickleInput: pickleInput{from: from}}
	for idle := 0; ; idle++ {
		at, before := u.offset, u.bytes
		op := u.opcode()
		if op == opStop && len(u.stack) == 1 {
			return u.stack[0], nil
		}
		if u.err == nil {
			u.run(op)
		}
		if u.bytes > before {
			idle = 0
		} else if idle == maxIdle {
			u.fail(fmt.Errorf("the number of opcodes in a row that build nothing is %w of %d", ErrLimit, maxIdle))
		}
		if u.bytes+valueBytes*len(u.stack) > MaxPickleBytes {
			u.fail(fmt.Errorf("the memory for its objects is %w of %d GiB", ErrLimit, MaxPickleBytes>>30))
		}
		switch {
		case u.err == nil:
		case errors.Is(u.err, io.EOF) || errors.Is(u.err, io.ErrUnexpectedEOF):
			return value{}, fmt.Errorf("the pickle is cut off after %d bytes", u.offset)
		default:
			return value{}, fmt.Errorf("byte %d: %w", at, u.err)
		}
		// A pickler makes the outermost list first, and then fills it a batch at a time.
		if len(u.stack) == 1 && len(u.marks) == 0 && (op == opAppend || op == opAppends) {
			return value{}, fmt.Errorf("%w: the pickle is a list, and not a dict with a list named device_traces; %s", ErrFormat, howToRecord[Snapshot])
		}
	}
}

func (u *unpickler) run(op byte) {
	if v, ok := u.scalar(op); ok {
		if v.object != nil {
			u.bytes += objectBytes + maxTextBytes
		}
		u.stack = append(u.stack, v)
		return
	}
	switch op {
	case opProto:
		u.skip(1)
	case opFrame:
		u.skip(8)
	case opMark:
		u.marks = append(u.marks, len(u.stack))
		u.checkDepth(len(u.marks))
	case opPop:
		u.pop(1)
	case opPopMark:
		u.popMark()
	case opDup:
		u.stack = append(u.stack, u.top())
	case opGet, opBinGet, opLongBinGet:
		u.get(u.index(op))
	case opPut, opBinPut, opLongBinPut:
		u.put(u.index(op))
	case opMemoize:
		u.put(uint64(len(u.memo)))
	case opGlobal, opInst:
		u.fail(fmt.Errorf("%w: it names %.80q", ErrCode, u.textLine()+"."+u.textLine()))
	case opStackGlobal:
		if name := u.pop(2); u.err == nil && name[0].kind == textValue && name[1].kind == textValue {
			u.fail(fmt.Errorf("%w: it names %q", ErrCode, name[0].object.text+"."+name[1].object.text))
		}
		u.fail(ErrCode)
	case opObj, opNewObj, opNewObjEx, opReduce, opBuild, opPersID, opBinPersID, opExt1, opExt2, opExt4:
		u.fail(ErrCode)
	default:
		u.runContainer(op)
	}
}

func (u *unpickler) runContainer(op byte) {
	switch op {
	case opEmptyList, opEmptyTuple, opEmptySet:
		u.build(listValue, nil)
	case opEmptyDict:
		u.build(dictValue, nil)
	case opTuple1, opTuple2, opTuple3:
		u.build(listValue, u.pop(int(op-opTuple1)+1))
	case opList, opTuple, opFrozenSet:
		u.build(listValue, u.popMark())
	case opDict:
		u.build(dictValue, u.popMark())
	case opAppend:
		u.extend(listValue, u.pop(1))
	case opAppends, opAddItems:
		u.extend(listValue, u.popMark())
	case opSetItem:
		u.extend(dictValue, u.pop(2))
	case opSetItems:
		u.extend(dictValue, u.popMark())
	default:
		u.fail(fmt.Errorf("%w: the opcode %#02x has no place here", errMalformed, op))
	}
}

func (u *unpickler) build(kind valueKind, items []value) {
	v := value{kind: kind, object: new(object)}
	u.bytes += objectBytes
	u.fill(v, items)
	u.stack = append(u.stack, v)
}

func (u *unpickler) extend(kind valueKind, items []value) {
	if v := u.top(); v.kind == kind {
		u.fill(v, items)
	} else {
		u.fail(fmt.Errorf("%w: it adds items to what cannot hold them", errMalformed))
	}
}

func (u *unpickler) fill(v value, items []value) {
	for len(items) > 0 {
		switch {
		case v.kind == listValue:
			u.bytes, items = u.bytes+v.object.add(items[0]), items[1:]
		case len(items) > 1:
			u.bytes, items = u.bytes+v.object.set(items[0], items[1]), items[2:]
		default:
			u.fail(fmt.Errorf("%w: a key has no value", errMalformed))
			return
		}
	}
	u.checkDepth(int(v.object.depth))
}

func (u *unpickler) checkDepth(depth int) {
	if depth > MaxNesting {
		u.fail(fmt.Errorf("the nesting is %w of %d levels", ErrLimit, MaxNesting))
	}
}

// pop takes values off the stack, down to the last mark at most. They last until the next push.
func (u *unpickler) pop(n int) []value {
	keep := len(u.stack) - n
	if keep < 0 || len(u.marks) > 0 && keep < u.marks[len(u.marks)-1] {
		u.fail(fmt.Errorf("%w: it uses a value that is not there", errMalformed))
		return nil
	}
	items := u.stack[keep:]
	u.stack = u.stack[:keep]
	return items
}

func (u *unpickler) top() value {
	if u.pop(1) == nil {
		return value{}
	}
	u.stack = u.stack[:len(u.stack)+1]
	return u.stack[len(u.stack)-1]
}

func (u *unpickler) popMark() []value {
	last := len(u.marks) - 1
	if last < 0 {
		u.fail(fmt.Errorf("%w: it uses a mark that is not there", errMalformed))
		return nil
	}
	items := u.pop(len(u.stack) - u.marks[last])
	u.marks = u.marks[:last]
	return items
}

func (u *unpickler) get(index uint64) {
	if index >= uint64(len(u.memo)) {
		u.fail(fmt.Errorf("%w: it recalls object %d, which it has not stored", errMalformed, index))
		return
	}
	u.stack = append(u.stack, u.memo[index])
}

// put stores the top of the stack. Picklers number what they store from 0 or 1, with no gaps.
func (u *unpickler) put(index uint64) {
	if index > uint64(len(u.memo))+1 {
		u.fail(fmt.Errorf("%w: it stores object %d after only %d others", errMalformed, index, len(u.memo)))
		return
	}
	for uint64(len(u.memo)) <= index {
		u.memo, u.bytes = append(u.memo, value{}), u.bytes+valueBytes
	}
	u.memo[index] = u.top()
}

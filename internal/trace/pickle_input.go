package trace

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// A pickleInput reads the arguments of opcodes. After its first error it gives zeroes.
type pickleInput struct {
	from   *bufio.Reader
	offset int64
	err    error
}

func (in *pickleInput) fail(err error) {
	if in.err == nil {
		in.err = err
	}
}

// take returns the next few bytes, which last until the next read.
func (in *pickleInput) take(n int) []byte {
	b, err := in.from.Peek(n)
	if in.fail(err); in.err != nil {
		return make([]byte, n)
	}
	in.skip(uint64(n))
	return b
}

// skip never allocates, so a false length costs no memory.
func (in *pickleInput) skip(n uint64) {
	for n > 0 && in.err == nil {
		skipped, err := in.from.Discard(int(min(n, bufferBytes)))
		in.offset, n = in.offset+int64(skipped), n-uint64(skipped)
		in.fail(err)
		in.checkLength()
	}
}

func (in *pickleInput) checkLength() {
	if in.offset > maxPickleFileBytes {
		in.fail(fmt.Errorf("the pickle's length is %w of %d GiB", ErrLimit, maxPickleFileBytes>>30))
	}
}

// maxPickleFileBytes ends a string that has no end. A snapshot this long is far over MaxPickleBytes.
const maxPickleFileBytes = MaxUnpackedBytes

func (in *pickleInput) opcode() byte {
	op, err := in.from.ReadByte()
	if in.fail(err); err == nil {
		in.offset++
	}
	return op
}

func (in *pickleInput) unsigned(width int) uint64 {
	var word [8]byte
	copy(word[:], in.take(width))
	return binary.LittleEndian.Uint64(word[:])
}

// textLine reads an argument of protocol 0. Of a long one it keeps the start.
func (in *pickleInput) textLine() (text string) {
	for in.err == nil {
		part, err := in.from.ReadSlice('\n')
		if in.offset += int64(len(part)); text == "" {
			text = strings.TrimSuffix(string(part), "\n")
		}
		if in.checkLength(); !errors.Is(err, bufio.ErrBufferFull) {
			in.fail(err)
			break
		}
	}
	return text
}

// index reads the argument of a GET or a PUT.
func (in *pickleInput) index(op byte) uint64 {
	switch op {
	case opBinGet, opBinPut:
		return in.unsigned(1)
	case opLongBinGet, opLongBinPut:
		return in.unsigned(4)
	}
	n, err := strconv.ParseUint(in.textLine(), 10, 64)
	if err != nil {
		in.fail(fmt.Errorf("%w: the number of a stored object is not a number", errMalformed))
	}
	return n
}

// scalar reads a value that holds no others, or reports that op does not make one.
func (in *pickleInput) scalar(op byte) (v value, ok bool) {
	switch op {
	case opNone, opNewTrue, opNewFalse:
	case opFloat:
		in.textLine()
	case opBinFloat:
		in.skip(8)
	case opShortBinBytes:
		in.skip(in.unsigned(1))
	case opBinBytes:
		in.skip(in.unsigned(4))
	case opBinBytes8, opByteArray8:
		in.skip(in.unsigned(8))
	case opInt, opLong:
		v = decimalValue(strings.TrimSuffix(in.textLine(), "L"))
	case opBinInt:
		v = in.signed(4)
	case opBinInt1:
		v = value{kind: numberValue, n: in.unsigned(1)}
	case opBinInt2:
		v = value{kind: numberValue, n: in.unsigned(2)}
	case opLong1:
		v = in.signed(in.unsigned(1))
	case opLong4:
		v = in.signed(in.unsigned(4))
	case opString:
		v = shortText(strings.Trim(in.textLine(), `'"`))
	case opUnicode:
		v = shortText(in.textLine())
	case opShortBinUnicode, opShortBinString:
		v = in.text(in.unsigned(1))
	case opBinUnicode, opBinString:
		v = in.text(in.unsigned(4))
	case opBinUnicode8:
		v = in.text(in.unsigned(8))
	default:
		return v, false
	}
	return v, true
}

// signed reads a number in two's complement. One from 2^63 to 2^64 has a ninth byte of 0.
func (in *pickleInput) signed(width uint64) value {
	n := in.unsigned(int(min(width, 8)))
	switch {
	case width > 9:
		in.skip(width - 8)
		return value{}
	case width == 9 && in.unsigned(1) != 0:
		return value{}
	case width < 8:
		n = uint64(int64(n<<(64-8*width)) >> (64 - 8*width))
	}
	return value{kind: numberValue, n: n}
}

func decimalValue(text string) value {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return value{kind: numberValue, n: uint64(n)}
	}
	if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		return value{kind: numberValue, n: n}
	}
	return value{}
}

func (in *pickleInput) text(length uint64) value {
	if length > maxTextBytes {
		in.skip(length)
		return value{}
	}
	return shortText(string(in.take(int(length))))
}

func shortText(text string) value {
	if len(text) > maxTextBytes {
		return value{}
	}
	return value{kind: textValue, object: &object{text: text}}
}

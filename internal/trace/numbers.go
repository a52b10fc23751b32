package trace

import "strconv"

// parseHex reads 0x and its digits. It is the hottest code of all, and strconv takes twice as long.
func parseHex(word []byte) (n uint64, ok bool) {
	if len(word) < 3 || len(word) > 18 || word[0] != '0' || word[1]|0x20 != 'x' {
		return 0, false
	}
	var all byte
	for _, c := range word[2:] {
		all |= hexValues[c]
		n = n<<4 | uint64(hexValues[c])
	}
	if all > 0xf {
		return 0, false
	}
	return n, true
}

var hexValues = func() (values [256]byte) {
	for c := range values {
		values[c] = 0xff
	}
	for i := range byte(16) {
		values["0123456789abcdef"[i]], values["0123456789ABCDEF"[i]] = i, i
	}
	return values
}()

// parseInteger reads a decimal number, or 0x and a hexadecimal one.
func parseInteger(word []byte) (uint64, bool) {
	if n, ok := parseHex(word); ok {
		return n, true
	}
	n, err := strconv.ParseUint(string(word), 10, 64)
	return n, err == nil
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

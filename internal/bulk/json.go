// Package bulk measures input before it is decoded. A value of two bytes can cost a decoder hundreds,
// so a limit on the bytes alone does not bound the memory.
package bulk

import "headcount.dev/headcount/internal/fault"

// MaxValues is the most values that one request may hold.
const MaxValues = 100_000

// bytesPerValue is the lowest average size of a value that a large file may have. Real exports have 14 bytes or more per value,
// even without spaces.
const bytesPerValue = 8

// JSON counts the values in data, and how deep they nest. It allocates nothing, and needs no valid JSON.
func JSON(data []byte) (values, depth int) {
	var open int
	var quoted, inWord bool
	var last byte // outside strings, and not a space
	for n := 0; n < len(data); n++ {
		c, wasInWord := data[n], inWord
		if quoted {
			if c == '\\' {
				n++
			}
			quoted = c != '"'
			continue
		}
		begins := true
		inWord = false
		switch c {
		case ' ', '\t', '\r', '\n':
			continue
		case ',', ':':
			begins = false
		case '}', ']':
			begins, open = false, open-1
		case '{', '[':
			open++
		case '"':
			quoted = true
		default:
			begins, inWord = !wasInWord, true
		}
		if begins && last != ':' { // A key and its value count as one.
			values++
		}
		last, depth = c, max(depth, open)
	}
	return values, depth
}

// CheckRequest refuses a JSON body with more than MaxValues values.
func CheckRequest(body []byte) error {
	if values, _ := JSON(body); values > MaxValues {
		return fault.New(fault.TooLarge, "the body has more JSON values than the limit of %d", MaxValues)
	}
	return nil
}

// CheckJSON refuses a file that has too many values for its size.
func CheckJSON(content []byte) error {
	values, _ := JSON(content)
	return checkDensity(values, len(content))
}

func checkDensity(values, size int) error {
	if values > MaxValues+size/bytesPerValue {
		return fault.New(fault.TooLarge, "it has %d values in %d bytes; the limit is %d, and one more for every %d bytes", values, size, MaxValues, bytesPerValue)
	}
	return nil
}

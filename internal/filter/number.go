package filter

import (
	"cmp"
	"strconv"
	"strings"
)

// A number is sign × 0.digits × 10^exponent, with no zero at either end of its
// digits. Unlike a float64 it keeps long ids apart, and equal numbers are ==.
type number struct {
	sign, exponent int64
	digits         string
}

// parseNumber takes a text that is known to be a decimal number.
func parseNumber(text string) number {
	n := number{sign: 1}
	if text[0] == '-' {
		n.sign = -1
	}
	if e := strings.IndexAny(text, "eE"); e >= 0 {
		n.exponent, _ = strconv.ParseInt(text[e+1:], 10, 32) // too large a one reads as the largest
		text = text[:e]
	}
	whole, fraction, _ := strings.Cut(strings.TrimLeft(text, "+-"), ".")
	digits := strings.TrimLeft(whole+fraction, "0")
	if digits == "" {
		return number{}
	}
	n.exponent += int64(len(digits) - len(fraction))
	n.digits = strings.TrimRight(digits, "0")
	return n
}

func isNumber(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err == nil && strings.Trim(text, "+-.0123456789eE") == "" // not NaN, Inf or hexadecimal
}

func (n number) compare(m number) int {
	if n.sign != m.sign {
		return cmp.Compare(n.sign, m.sign)
	}
	return int(n.sign) * cmp.Or(cmp.Compare(n.exponent, m.exponent), strings.Compare(n.digits, m.digits))
}

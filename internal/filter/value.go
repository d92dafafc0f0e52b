package filter

import (
	"cmp"
	"encoding/json"
	"math"
	"math/big"
	"strconv"
	"strings"
)

// A kind is a set of JSON types. An attribute that SQS gives as digits is both
// a string, as Lambda has it, and a number, so that "numeric" works on it.
type kind uint8

const (
	kindString kind = 1 << iota
	kindNumber
	kindLiteral // true, false or null
	kindObject
	kindList
)

// A value is a string without its quotes, or a number or literal as written.
type value struct {
	kind kind
	text string
}

func (v value) is(k kind) bool { return v.kind&k != 0 }

// equals ignores how a number is written: 5 is 5.0, but is not "5".
func (v value) equals(w value) bool {
	if w.kind == kindNumber {
		return v.is(kindNumber) && compareNumbers(v.text, w.text) == 0
	}
	return v.is(w.kind) && v.text == w.text
}

func isNumber(text string) bool {
	x, err := strconv.ParseFloat(text, 64)
	return err == nil && !math.IsNaN(x) && !math.IsInf(x, 0)
}

// maxExactDigits bounds the work on one number. SQS's own numbers have 38 digits.
const maxExactDigits = 64

func compareNumbers(a, b string) int {
	x, _ := strconv.ParseFloat(a, 64) // too large a number reads as infinity
	y, _ := strconv.ParseFloat(b, 64)
	if x != y || a == b || max(len(a), len(b)) > maxExactDigits {
		return cmp.Compare(x, y)
	}
	// Long ids that differ may round to the same float64.
	const bits = 4 * maxExactDigits
	exactX, _, errX := big.ParseFloat(a, 10, bits, big.ToNearestEven)
	exactY, _, errY := big.ParseFloat(b, 10, bits, big.ToNearestEven)
	if errX != nil || errY != nil {
		return 0
	}
	return exactX.Cmp(exactY)
}

// A scanner reads the tokens of text that is known to be JSON.
type scanner struct{ *json.Decoder }

func newScanner(text string) scanner {
	d := json.NewDecoder(strings.NewReader(text))
	d.UseNumber()
	return scanner{d}
}

// next returns the zero value for a closing bracket.
func (s scanner) next() value {
	token, _ := s.Token()
	switch token := token.(type) {
	case string:
		return value{kindString, token}
	case json.Number:
		return value{kindNumber, string(token)}
	case bool:
		return value{kindLiteral, strconv.FormatBool(token)}
	case nil:
		return value{kindLiteral, "null"}
	}
	switch token {
	case json.Delim('{'):
		return value{kind: kindObject}
	case json.Delim('['):
		return value{kind: kindList}
	}
	return value{}
}

func (s scanner) skip() { _ = s.Decode(new(json.RawMessage)) }

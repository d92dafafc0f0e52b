package filter

import (
	"strings"
	"testing"
)

func TestAValueIsJudgedOnceHoweverManyCombinationsAsk(t *testing.T) {
	f, err := Parse(`{"body":{"a":[1,2,3,{"prefix":"x"}]` + strings.Repeat(`,"$or":[{"b":[1]},{"c":[1]}]`, 9) + `}}`)
	if err != nil {
		t.Fatal(err)
	}
	calls, tests := 0, f.alternatives[0][0].tests
	for i, passes := range tests {
		tests[i] = func(v value) bool {
			calls++
			return passes(v)
		}
	}
	// The listed values are looked up, so only the operator is tried.
	if f.Match(Message{Body: `{"a":[4,5,6,7,8]}`}) || calls != 5 {
		t.Errorf("it matched, or made %d tests of 5 values", calls)
	}
}

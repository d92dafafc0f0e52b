package filter

import (
	"context"
	"errors"
	"slices"
	"strconv"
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

func TestAMatchGivesUpWhenItsContextEnds(t *testing.T) {
	for _, body := range []string{`{"a":[1,2,3]}`, `{"a":1,"a":[2],"a":3}`, `[{"a":1},{"a":2}]`} {
		f, err := Parse(`{"body":{"a":[{"exists":true}]}}`)
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		calls := 0
		f.alternatives[0][0].tests[0] = func(value) bool {
			calls++
			cancel()
			return false
		}
		if _, err := f.MatchContext(ctx, Message{Body: body}); !errors.Is(err, context.Canceled) || calls != 1 {
			t.Errorf("%s: %v after %d tests", body, err, calls)
		}
		cancel()
	}
}

func TestAListKeepsOneOfTheItemsThatPassTheSameRules(t *testing.T) {
	f, err := Parse(`{"body":{"a":{"x":[1],"y":[2]}}}`)
	if err != nil {
		t.Fatal(err)
	}
	var count func(*node) int
	count = func(n *node) int {
		sum := 1
		for _, inner := range slices.Concat(n.items, n.fields) {
			sum += count(inner)
		}
		return sum
	}
	for _, item := range []string{`#`, `"#"`, `[#]`, `[[[{"x":-#}]]]`, `{"id":#}`, `{"x":1,"y":-#},{"y":2,"x":-#}`, `{"x":[{"z":#}]}`} {
		var items strings.Builder
		for i := range 1000 {
			items.WriteString(strings.ReplaceAll(item, "#", strconv.Itoa(i)) + ",")
		}
		for last, want := range map[string]bool{`{"x":1,"y":2}`: true, `{"x":1,"y":3}`: false} {
			m := Message{Body: `{"a":[` + items.String() + last + `]}`}
			if record, _ := m.record(t.Context(), f.wanted); count(record) > 12 || f.Match(m) != want {
				t.Errorf("%s, then %s: kept %d nodes, and the match is %t", item, last, count(record), f.Match(m))
			}
		}
	}
}

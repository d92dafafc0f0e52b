package settings

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/poller/poller/internal/harness/seeded"
)

func TestStatusesAreTheUnionOfTheirItems(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		var items []string
		var want []int
		taken := rapid.SliceOf(rapid.IntRange(200, 599)).Draw(t, "taken")
		for range rapid.IntRange(1, 4).Draw(t, "items") {
			first := rapid.IntRange(200, 598).Draw(t, "first")
			last, item := first, fmt.Sprint(first)
			switch rapid.SampledFrom([]string{"one", "range", "class"}).Draw(t, "form") {
			case "range":
				last = rapid.IntRange(first+1, 599).Draw(t, "last")
				item = fmt.Sprintf("%d - %d", first, last)
			case "class":
				first, last, item = first/100*100, first/100*100+99, item[:1]+"Xx"
			}
			items = append(items, item)
			for status := first; status <= last; status++ {
				if first == last || !slices.Contains(taken, status) {
					want = append(want, status)
				}
			}
		}
		if got, err := ParseStatuses(strings.Join(items, ", "), nil, taken); err != nil || !slices.Equal(got, want) {
			t.Fatalf("%q gave %v (%v), want %v", items, got, err, want)
		}
	})
}

func FuzzStatuses(f *testing.F) {
	for _, text := range []string{"none", "404, 410-415,5xx", "default,500", "4xx-5xx", "+200", "599-200"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		statuses, err := ParseStatuses(text, []int{429}, nil)
		if err != nil || strings.EqualFold(text, "none") {
			return
		}
		if len(statuses) == 0 || slices.Min(statuses) < 200 || slices.Max(statuses) > 599 {
			t.Fatalf("%q gave %v", text, statuses)
		}
		spelt := strings.ReplaceAll(strings.Trim(fmt.Sprint(statuses), "[]"), " ", ",")
		if again, err := ParseStatuses(spelt, nil, nil); err != nil || !slices.Equal(again, statuses) {
			t.Fatalf("%q gave %v, and those gave %v (%v)", text, statuses, again, err)
		}
	})
}

func TestHeadersAreTheSameAsLinesAndAsJSON(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		want := rapid.MapOfN(rapid.StringMatching(`[A-Za-z][\w-]*`), rapid.StringMatching(`([!-~é]([ -~]*[!-~])?)?`), 1, 5).Draw(t, "headers")
		lines, end := "", rapid.SampledFrom([]string{"\n", "\r\n", " \n\n"}).Draw(t, "line end")
		for _, name := range slices.Sorted(maps.Keys(want)) {
			lines += name + ": " + want[name] + end
		}
		object, _ := json.Marshal(want)
		for _, text := range []string{lines, string(object)} {
			if got, err := parseHeaders(text); err != nil || !maps.Equal(got, want) {
				t.Fatalf("%q gave %q (%v)", text, got, err)
			}
		}
	})
}

func FuzzHeaders(f *testing.F) {
	for _, text := range []string{"A: s3cr3t\r\nB:", `{"A": "s3cr3t", "N": 1, "B": true}`, `{"A": ["s3cr3t"]}`, "s3cr3t"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		headers, err := parseHeaders(strings.ToValidUTF8(text, "?"))
		if err != nil {
			if strings.Contains(err.Error(), "s3cr3t") {
				t.Fatalf("the error quotes its input: %v", err)
			}
			return
		}
		object, _ := json.Marshal(headers)
		if again, err := parseHeaders(string(object)); err != nil || !maps.Equal(again, headers) {
			t.Fatalf("%q gave %q, and as JSON %q (%v)", text, headers, again, err)
		}
	})
}

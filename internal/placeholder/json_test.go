package placeholder

import (
	"encoding/json"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/poller/poller/internal/harness/seeded"
)

// document draws JSON with repeated keys, escapes, and brackets inside strings.
func document(t *rapid.T, depth int) string {
	pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "piece") }
	space := func() string { return pick("", " ", "\r\n\t") }
	kind := pick("{}", "[]", "scalar")
	if kind == "scalar" || depth == 0 {
		return space() + pick("null", "true", "-1.5e3", "12345678901234567890", `""`, `"a"`, `"]}\\"`, `"\",:["`, `"\u00e9"`) + space()
	}
	items := make([]string, rapid.IntRange(0, 3).Draw(t, "items"))
	for i := range items {
		if items[i] = document(t, depth-1); kind == "{}" {
			items[i] = space() + pick(`"v"`, `"\u0076"`, `"0"`, `"1"`, `"\""`, `""`) + space() + ":" + items[i]
		}
	}
	return space() + kind[:1] + space() + strings.Join(items, ",") + kind[1:] + space()
}

func checkFindAgreesWithTheDecoder(t failer, text, path string) {
	var want json.RawMessage
	if json.Unmarshal([]byte(text), &want) != nil || !utf8.ValidString(text) {
		return
	}
	for key := range strings.SplitSeq(path, ".") {
		var object map[string]json.RawMessage
		var array []json.RawMessage
		_, _ = json.Unmarshal(want, &object), json.Unmarshal(want, &array)
		want = object[key]
		if i, err := strconv.ParseUint(key, 10, 31); err == nil && int(i) < len(array) {
			want = array[i]
		}
	}
	if got := find(text, path); got != string(want) {
		t.Fatalf("at %q of %s found %q, want %q", path, text, got, want)
	}
}

func TestAFieldIsWhatADecoderFinds(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		text := document(t, 3)
		for _, first := range []string{"v", "0", "1"} {
			for _, rest := range []string{"", ".v", ".0", ".2", ".0.v", ".v.1"} {
				checkFindAgreesWithTheDecoder(t, text, first+rest)
			}
		}
	})
}

func FuzzFind(f *testing.F) {
	f.Add(` {"a": [1, {"b\"": "]"}, null], "\u0061" : [ [], "\\" ]}`, "a.1")
	f.Fuzz(func(t *testing.T, text, path string) { checkFindAgreesWithTheDecoder(t, text, path) })
}

func longList() Message {
	return Message{Body: `{"a": [` + strings.Repeat("7,", 500_000) + `8], "b": 9}`}
}

func TestAFieldOfALongListTakesNoMemoryForTheRest(t *testing.T) {
	msg := longList()
	key, _ := ParseKey("{body.a.0}{body.a.500000}{body.b}")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got := key.Of(&msg)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; got != "789" || allocated > uint64(len(msg.Body)/10) {
		t.Errorf("got %q, and allocated %d bytes for a body of %d", got, allocated, len(msg.Body))
	}
}

func BenchmarkFieldOfALongList(b *testing.B) {
	msg := longList()
	key, _ := ParseKey("{body.a.0}")
	b.ReportAllocs()
	for b.Loop() {
		key.Of(&msg)
	}
}

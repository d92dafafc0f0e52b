package filter_test

import (
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller/internal/filter"
)

func parse(t testing.TB, texts ...string) *filter.Filter {
	t.Helper()
	f, err := filter.Parse(texts...)
	if err != nil {
		t.Fatalf("%s: %v", texts, err)
	}
	return f
}

func matchesBody(t *testing.T, pattern, body string) bool {
	t.Helper()
	return parse(t, `{"body":`+pattern+`}`).Match(filter.Message{Body: body})
}

func TestOperators(t *testing.T) {
	for _, c := range []struct{ list, yes, no string }{ // values, with a bar between
		{`"a", 5`, `"a"|"\u0061"|5|5.0|0.5e1|["b","a"]|[["a"]]`, `"A"|"5"|6|null|[]|{"v":"a"}`},
		{`null, true, ""`, `null|true|""`, `false|"null"|"true"|0`},
		{`9007199254740993`, `9007199254740993|9007199254740993.0`, `9007199254740992`},
		{`-120, 0`, `-1.2E+2|-1200e-1|-0.012e4|-0|0e9`, `120|-12|-1200|1e-999|1e99999999999`},
		{`{"numeric":[">",-10,"<",-0.05]}`, `-9.99|-0.051|-1`, `-10|-11|-0.05|-0.049|0|1|-1e99999999999`},
		{`{"prefix":"ab"}`, `"ab"|"abc"`, `"a"|"Abc"|"cab"`},
		{`{"prefix":"1"}`, `"12"`, `12`},
		{`{"suffix":".png"}`, `"a.png"`, `"a.PNG"|"a.png.gz"`},
		{`{"equals-ignore-case":"éa"}`, `"ÉA"|"éa"`, `"ea"|"éab"`},
		{`{"prefix":{"equals-ignore-case":"ké"}}`, `"KÉ!"|"\u212aé"`, `"k"|"aké"`},
		{`{"suffix":{"equals-ignore-case":"ké"}}`, `"!KÉ"|"\u212aé"`, `"é"|"kéa"`},
		{`{"wildcard":"a*b*a"}`, `"aba"|"a\nbba"`, `"ab"|"aa"|"abab"`},
		{`{"wildcard":"a\\*\\\\"}`, `"a*\\"`, `"ab\\"`},
		{`{"numeric":[">",0,"<=",5]}`, `5|1e-9`, `0|5.01|"3"|1e999`},
		{`{"numeric":["=",-0]}`, `0|0.0`, `1|false`},
		{`{"cidr":"10.0.0.0/24"}`, `"10.0.0.255"`, `"10.0.1.0"|"a"`},
		{`{"exists":true}`, `null|""|[0]`, `{"a":1}|[]`},
		{`{"exists":false}`, `{"a":1}|[]`, `null|""`},
		{`{"anything-but":["a","b"]}`, `"c"|5|null|["a","c"]`, `"a"|["a","b"]|[]`},
		{`{"anything-but":5}`, `6|"5"`, `5|5.0`},
		{`{"anything-but":{"prefix":["a","b"]}}`, `"ca"|5`, `"ab"|"b"`},
		{`{"anything-but":{"suffix":"a"}}`, `"ab"`, `"ba"`},
		{`{"anything-but":{"equals-ignore-case":"a"}}`, `"b"`, `"A"`},
		{`{"anything-but":{"wildcard":"*/lib/*"}}`, `"/lib"`, `"/usr/lib/a"`},
	} {
		for values, want := range map[string]bool{c.yes: true, c.no: false} {
			for value := range strings.SplitSeq(values, "|") {
				if got := matchesBody(t, `{"v":[`+c.list+`]}`, `{"v":`+value+`}`); got != want {
					t.Errorf("[%s] on %s: got %t", c.list, value, got)
				}
			}
		}
	}
}

func TestShapes(t *testing.T) {
	const people = `{"p":[{"first":"Ann","last":"Ash"},{"first":"Bo","last":"Birch","vip":true}]}`
	for name, c := range map[string]struct {
		pattern, body string
		want          bool
	}{
		"fields are ANDed":                  {`{"a":[1],"b":[2]}`, `{"a":1,"b":3}`, false},
		"$or":                               {`{"a":[1],"$or":[{"b":[2]},{"c":[3]}]}`, `{"a":1,"c":3}`, true},
		"$or keeps what is beside it":       {`{"$or":[{"b":[2]},{"c":[3]}],"a":[1]}`, `{"c":3}`, false},
		"dots in the pattern":               {`{"a.b":[1]}`, `{"a":{"b":1}}`, true},
		"dots in the body":                  {`{"a":{"b":[1]}}`, `{"a.b":1}`, true},
		"the last rule for a field wins":    {`{"a":[1],"a":[2]}`, `{"a":2}`, true},
		"the last value of a field counts":  {`{"a":[1]}`, `{"a":1,"a":2}`, false},
		"one item meets all":                {`{"p":{"first":["Bo"],"last":["Birch"]}}`, people, true},
		"two items do not":                  {`{"p":{"first":["Ann"],"last":["Birch"]}}`, people, false},
		"absent from the item":              {`{"p":{"first":["Ann"],"vip":[{"exists":false}]}}`, people, true},
		"absent from the list":              {`{"p":{"vip":[{"exists":false}]}}`, people, false},
		"anything-but needs the field":      {`{"a":[{"anything-but":1}]}`, `{}`, false},
		"a text":                            {`[{"prefix":"Result: "}]`, `Result: 5`, true},
		"digits are a text":                 {`["5"]`, `5`, true},
		"broken JSON is a text":             {`[{"prefix":"{"}]`, `{"a":`, true},
		"a list of objects":                 {`{"a":[1]}`, ` [{"a":1}]`, true},
		"JSON against a pattern for a text": {`[{"prefix":"{"},{"exists":false}]`, `{"a":1}`, false},
		"a text against a pattern for JSON": {`{"a":[{"exists":false}]}`, `hello`, false},
		"lists nested past Go's limit":      {`{"a":[1]}`, strings.Repeat("[", 20_000) + `{"a":1}` + strings.Repeat("]", 20_000), false},
		"lists nested just short of it":     {`{"a":[1]}`, strings.Repeat("[", 9_000) + `{"a":1}` + strings.Repeat("]", 9_000), true},
	} {
		if got := matchesBody(t, c.pattern, c.body); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestHundredsOfValuesAreMatchedAgainstALongList(t *testing.T) {
	numbers, zeros := join(800, "#"), join(50_000, "0")
	for _, c := range []struct {
		list, last string
		want       bool
	}{
		{numbers, "8e2", true},
		{numbers, "801", false},
		{`{"anything-but":[0,` + numbers + `]}`, "8e2", false},
		{`{"anything-but":[0,` + numbers + `]}`, "801", true},
	} {
		if got := matchesBody(t, `{"a":[`+c.list+`]}`, `{"a":[`+zeros+`,`+c.last+`]}`); got != c.want {
			t.Errorf("%.20s on %s: got %t", c.list, c.last, got)
		}
	}
}

func TestFieldsBesideTheBody(t *testing.T) {
	attribute := func(dataType, text string) types.MessageAttributeValue {
		return types.MessageAttributeValue{DataType: &dataType, StringValue: &text}
	}
	m := filter.Message{
		ID: "m1", Body: "text", QueueARN: "arn:aws:sqs:eu-west-1:123456789012:dead",
		System: map[string]string{"ApproximateReceiveCount": "4", "MessageGroupId": "7"},
		Attributes: map[string]types.MessageAttributeValue{
			"app.tenant": attribute("String", "acme"), "total": attribute("Number.int", "12"), "odd": attribute("Number", "NaN"),
			"key":           {DataType: aws.String("Binary"), BinaryValue: []byte("hi")},
			"PollerFailure": attribute("String", `{"error":"HTTP 422","source":"orders","messageId":"m0","time":"2026-12-25T10:00:00Z"}`),
		},
	}
	for pattern, want := range map[string]bool{
		`{"failure":{"error":[{"suffix":"422"}],"source":["orders"],"time":[{"prefix":"2026-12"}]}}`: true,
		`{"failure.error":[{"exists":false}]}`:                                                       false,
		`{"messageAttributes":{"app.tenant":{"stringValue":["acme"]}}}`:                              true,
		`{"messageAttributes.total.stringValue":["12"]}`:                                             true,
		`{"messageAttributes.total.stringValue":[{"numeric":[">",9]}]}`:                              true,
		`{"messageAttributes.total.stringValue":[{"anything-but":"12"}]}`:                            false,
		`{"messageAttributes.odd.stringValue":[{"numeric":["<",9]}]}`:                                false,
		`{"messageAttributes.key":{"binaryValue":["aGk="],"dataType":["Binary"]}}`:                   true,
		`{"messageAttributes.none.dataType":[{"exists":false}]}`:                                     true,
		`{"attributes.ApproximateReceiveCount":[{"numeric":[">",3]}]}`:                               true,
		`{"attributes.MessageGroupId":[7]}`:                                                          false,
		`{"messageId":["m1"],"eventSource":["aws:sqs"],"awsRegion":["eu-west-1"]}`:                   true,
		`{"eventSourceARN":[{"suffix":":dead"}],"body":["text"]}`:                                    true,
		`{"$or":[{"body":{"a":[1]}},{"messageId":["m1"]}]}`:                                          true,
	} {
		if got := parse(t, pattern).Match(m); got != want {
			t.Errorf("%s: got %t", pattern, got)
		}
	}
	if !parse(t, `{"failure.error":[{"exists":false}]}`).Match(filter.Message{}) {
		t.Error("a message without the attribute has a failure")
	}
	if !(*filter.Filter)(nil).Match(m) {
		t.Error("no filter does not match")
	}
}

func TestSeveralPatternsAreORed(t *testing.T) {
	const a, b = `{"body":{"n":[1]}}`, `{"body":["two"]}`
	for _, texts := range [][]string{
		{a, b},
		{"\ufeff[\r\n" + a + ",\r\n" + b + "]\r\n"},
		{fmt.Sprintf(`[%q,%q]`, a, b)},
		{fmt.Sprintf(`[{"Pattern":%q},{"Pattern":%q}]`, a, b)},
		{fmt.Sprintf(`{"Filters":[{"Pattern":%q},{"Pattern":%q}]}`, a, b)},
	} {
		f := parse(t, texts...)
		for body, want := range map[string]bool{`{"n":1}`: true, `two`: true, `{"n":2}`: false} {
			if got := f.Match(filter.Message{Body: body}); got != want {
				t.Errorf("%s on %s: got %t", texts, body, got)
			}
		}
	}
}

var refusals = map[string]string{
	``:                                                `not JSON at line 1, column 1`,
	"{\n \"body\": {'é': [1]}}":                       `not JSON at line 2, column 11`,
	`{"body":["a"]} x`:                                `not JSON at line 1, column 16`,
	"{\"body\":[\"\xe9\"]}":                           `not UTF-8`,
	`5`:                                               `a pattern is a JSON object`,
	`{}`:                                              `{} names no field`,
	`{"Filters":[]}`:                                  `there is no pattern`,
	`[{"body":["a"]},{"body":{}}]`:                    `pattern 2: at body: {} names no field`,
	`{"body":{"type":"a"}}`:                           `at body.type: put the value in a list`,
	`{"body":{"a\u001b":[]}}`:                         `at body."a\x1b": [] would match nothing`,
	`{"body":[["a"]]}`:                                `at body[0]: want a value or an operator`,
	`{"body":["a",{"prefx":"a"}]}`:                    `at body[1]: "prefx" is not an operator here; did you mean "prefix"?`,
	`{"body":[{"prefix":1}]}`:                         `at body[0].prefix: want a string`,
	`{"body":[{"exists":"true"}]}`:                    `at body[0].exists: want true or false`,
	`{"body":[{"wildcard":"**"}]}`:                    `at body[0].wildcard: two stars`,
	`{"body":[{"wildcard":"a\\"}]}`:                   `at body[0].wildcard: a backslash`,
	`{"body":[{"cidr":"10.0.0"}]}`:                    `at body[0].cidr: want a network`,
	`{"body":[{"numeric":[">","1"]}]}`:                `at body[0].numeric[1]: want a number`,
	`{"body":[{"numeric":["!=",1]}]}`:                 `at body[0].numeric[0]: want "<"`,
	`{"body":[{"numeric":[">",5,"<",1]}]}`:            `at body[0].numeric: a range goes from`,
	`{"body":[{"anything-but":["a",null]}]}`:          `at body[0].anything-but[1]: want a string or a number`,
	`{"body":[{"prefix":"a","suffix":"b"}]}`:          `at body[0]: want one operator in the object, not 2`,
	`{"body":{"$or":[{"a":[1]}]}}`:                    `at body.$or: want a list of two or more`,
	`{"$or":[{"body":["a"]},{"type":["a"]}]}`:         `at $or[1].type: a message has no field "type"`,
	`{"reason":["a"]}`:                                `"failure.error"`,
	`{"failure":{"reason":["a"]}}`:                    `at failure.reason: name one of the failure's fields: error`,
	`{"attributes":{"tenant":{"stringValue":["a"]}}}`: `the sender's are under messageAttributes`,
	`{"messageAttributes":{"tenant":["a"]}}`:          `at messageAttributes.tenant: name an attribute and its stringValue`,
	`{"messageId":{"a":["a"]}}`:                       `messageId is a string`,
}

func TestABadPatternIsRefusedByItsPlace(t *testing.T) {
	for text, want := range refusals {
		if _, err := filter.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestLimits(t *testing.T) {
	long := func(n int) string { return `{"body":["` + strings.Repeat("é", n-len(`{"body":[""]}`)) + `"]}` }
	many := func(n int) string { return "[" + strings.Repeat(`{"body":["a"]},`, n-1) + `{"body":["a"]}]` }
	ors := func(n int) string {
		return `{"body":{` + strings.Repeat(`"$or":[{"a":[1]},{"b":[1]}],`, n) + `"c":[1]}}`
	}
	parse(t, long(4096))
	parse(t, many(10))
	parse(t, ors(9))
	for _, c := range []struct{ text, want string }{
		{long(4097), "4097 characters, and the limit is 4096"},
		{many(11), "11 patterns, and the limit is 10"},
		{ors(100), "at body.$or: the $or lists make more than 1000 combinations"},
		{strings.Repeat("[", 1<<20), "1048576 bytes, and the limit is 262144"},
	} {
		if _, err := filter.Parse(c.text); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

// holds checks a property on seeded draws. The property reports whether its
// draw matched, so that draws that never do cannot pass for a test.
func holds(t *testing.T, property func(*drawer) bool) {
	const draws = 2000
	d, matched := newDrawer(2), 0
	for i := 0; i < draws && !t.Failed(); i++ {
		if property(d) {
			matched++
		}
	}
	if matched < draws/20 || matched > draws*19/20 {
		t.Errorf("%d of %d draws matched", matched, draws)
	}
}

func TestAListMatchesWhatAnItemMatches(t *testing.T) {
	holds(t, func(d *drawer) bool {
		a, b, body := d.item(), d.item(), d.body(1)
		want := matchesBody(t, `{"x":[`+a+`]}`, body) || matchesBody(t, `{"x":[`+b+`]}`, body)
		for _, pattern := range []string{`{"x":[` + a + `,` + b + `]}`, `{"$or":[{"x":[` + a + `]},{"x":[` + a + `,` + b + `]}]}`} {
			if matchesBody(t, pattern, body) != want {
				t.Errorf("%s on %s: want %t", pattern, body, want)
			}
		}
		return want
	})
}

func TestOrMatchesWhatABranchMatches(t *testing.T) {
	holds(t, func(d *drawer) bool {
		a, b, body := d.pattern(1), d.pattern(1), d.body(2)
		want := matchesBody(t, a, body) || matchesBody(t, b, body)
		if matchesBody(t, `{"$or":[`+a+`,`+b+`]}`, body) != want {
			t.Errorf("%s or %s on %s: want %t", a, b, body, want)
		}
		return want
	})
}

func TestAnythingButIsTheOpposite(t *testing.T) {
	holds(t, func(d *drawer) bool {
		item := d.pick(d.text(), d.number(), `{"wildcard":`+d.wildcard()+`}`, `{"equals-ignore-case":`+d.text()+`}`)
		body := `{"x":` + d.scalar() + `}`
		plain := matchesBody(t, `{"x":[`+item+`]}`, body)
		if matchesBody(t, `{"x":[{"anything-but":`+item+`}]}`, body) == plain {
			t.Errorf("%s and its opposite both give %t on %s", item, plain, body)
		}
		return plain
	})
}

func TestLayoutAndOtherFieldsChangeNothing(t *testing.T) {
	holds(t, func(d *drawer) bool {
		pattern, body := d.pattern(2), d.body(2)
		other, err := json.MarshalIndent(json.RawMessage(`{"before":`+d.body(2)+`,"in":[`+body+`],"after":`+d.body(1)+`}`), "", "\t")
		want := matchesBody(t, pattern, body)
		if err != nil || matchesBody(t, `{"in":`+pattern+`}`, string(other)) != want {
			t.Errorf("%s on %s: want %t (%v)", pattern, other, want, err)
		}
		return want
	})
}

func FuzzParse(f *testing.F) {
	d := newDrawer(3)
	for range 50 {
		f.Add(`{"body":`+d.pattern(2)+`}`, d.body(2))
	}
	for text := range refusals {
		f.Add(text, "text")
	}
	f.Fuzz(func(t *testing.T, text, body string) {
		parsed, err := filter.Parse(text)
		if err != nil {
			if strings.ContainsAny(err.Error(), "\x1b\r\n\u009b") {
				t.Errorf("a control character is in %q", err)
			}
			return
		}
		if !json.Valid([]byte(strings.TrimPrefix(text, "\ufeff"))) {
			t.Error("it took what is not JSON")
		}
		m := filter.Message{Body: body, Attributes: map[string]types.MessageAttributeValue{"PollerFailure": {StringValue: &body}}}
		if twice, err := filter.Parse(text, text); err == nil && twice.Match(m) != parsed.Match(m) {
			t.Error("the pattern given twice has another verdict")
		}
	})
}

func TestSameIgnoresOnlyHowAFilterIsLaidOut(t *testing.T) {
	const pattern = `{"body":{"a":["x y"],"b":[{"prefix":"z"}]}}`
	for other, want := range map[string]bool{
		"{ \"body\": {\"a\": [ \"x y\" ],\n\t\"b\": [{ \"prefix\": \"z\" }]} }": true,
		`{"body.b":[{"prefix":"z"}],"body.a":["x y"]}`:                          true,
		fmt.Sprintf(`{"Filters": [{"Pattern": %q}]}`, " "+pattern):              true,

		`{"body":{"a":["xy"],"b":[{"prefix":"z"}]}}`:              false,
		`{"body":{"b":["x y"],"a":[{"prefix":"z"}]}}`:             false,
		`{"body":{"a":["x y"],"b":[{"prefix":"z"}],"a":["w"]}}`:   false,
		`{"body":{"$or":[{"a":["x y"]},{"b":[{"prefix":"z"}]}]}}`: false,
		`[` + pattern + `,{"body":["ping"]}]`:                     false,
		`{"body":`:                                                false,
	} {
		if filter.Same(pattern, other) != want || filter.Same(other, pattern) != want {
			t.Errorf("%s: want %t", other, want)
		}
	}
}

func TestTheLargestFilterIsBuiltWithoutCopyingItForEachField(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f := parse(t, largest)
	runtime.ReadMemStats(&after)
	// Its 10,000 combinations of 333 rules take 27 MB, and such copies over 4,000.
	if megabytes := (after.TotalAlloc - before.TotalAlloc) >> 20; megabytes > 100 {
		t.Errorf("parsing allocated %d MB", megabytes)
	}
	for z, want := range map[string]bool{"10": true, "11": false} {
		if got := f.Match(filter.Message{Body: `{` + join(330, `"#":1`) + `,"x":10,"y":10,"z":` + z + `}`}); got != want {
			t.Errorf("with z at %s: got %t", z, got)
		}
	}
}

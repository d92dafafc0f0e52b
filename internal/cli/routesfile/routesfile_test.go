package routesfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/poller/poller/internal/settings"
)

const sample = `version: 1
defaults:
  concurrency: 5
  rate-limit: 20/s
routes:
  - name: first
    queue: orders
    concurrency: 1
  - queue: mail
    rate-limit:
`

var sampleRoutes = []map[string]string{
	{"name": "first", "POLLER_QUEUE": "orders", "POLLER_CONCURRENCY": "1", "POLLER_RATE_LIMIT": "20/s"},
	{"name": "", "POLLER_QUEUE": "mail", "POLLER_CONCURRENCY": "5", "POLLER_RATE_LIMIT": ""},
}

const sampleJSON = `{"routes":[{"name":"first","queue":"orders","concurrency":1},{"queue":"mail","rateLimit":null}],"defaults":{"concurrency":5,"rateLimit":"20\/s"}}`

var sampleForms = map[string]string{
	"as it is":          sample,
	"byte-order mark":   "\ufeff" + sample,
	"CRLF":              strings.ReplaceAll(sample, "\n", "\r\n"),
	"UTF-16":            asUTF16(sample),
	"quoted numbers":    strings.NewReplacer(": 1", `: "1"`, ": 5", ": '5'").Replace(sample),
	"other key styles":  strings.NewReplacer("routes", "Routes", "  rate-limit: 20", "  RATE_LIMIT: 20", "queue", "POLLER_QUEUE", "name", "Name").Replace(sample),
	"no version":        strings.TrimPrefix(sample, "version: 1\n"),
	"document markers":  "# routes\n---\n" + sample + "---\n",
	"JSON":              sampleJSON,
	"JSON with tabs":    "\ufeff" + strings.NewReplacer(",", ",\r\n\t", "{", "{\r\n\t").Replace(sampleJSON),
	"aliases and merge": "routes:\n- &a {name: first, queue: orders, concurrency: 1, rate-limit: 20/s}\n- {<<: *a, name: ~, queue: mail, concurrency: 5, rateLimit: ''}",
}

var badFiles = map[string]string{
	"":                                "r.yaml: empty",
	"- queue: a":                      `r.yaml:1: want "routes:"`,
	"version: 1":                      `r.yaml:1: no "routes" key`,
	"routes: []":                      "r.yaml:1: \"routes\" must be a list",
	"routes:\n  a: {queue: a}":        "r.yaml:2: \"routes\" must be a list",
	"routes:\n- orders":               "r.yaml:2: a route must hold keys",
	"routes:\n\t- queue: a":           "r.yaml: not valid YAML or JSON: line 2",
	"new: 1\nversion: 2":              "r.yaml:2: version 2 needs a newer poller: this one reads version 1",
	"routes:\n- name: a\u00a0b":       `r.yaml:2: "a\u00a0b" is not a name`,
	"version: one":                    "r.yaml:1: version must be 1",
	"ruotes:\n- queue: a":             `r.yaml:1: unknown key "ruotes"; the nearest is "routes"`,
	"queue: a":                        `r.yaml:1: "queue" belongs in a route`,
	"routes:\n- concurency: 1":        `r.yaml:2: unknown key "concurency"; the nearest is "concurrency"`,
	"routes:\n- queue: a\n  rate: 1":  `r.yaml:3: unknown key "rate"; the nearest is "rate-limit"`,
	"routes:\n- queueUrl: a":          `r.yaml:2: unknown key "queueUrl"; the nearest is "queue"`,
	"routes:\n- metrics: emf":         `r.yaml:2: "metrics" applies to the whole run: set POLLER_METRICS`,
	"routes:\n- queue: [a, b]":        `r.yaml:2: "queue" takes one value`,
	"routes:\n- queue: !Ref Orders":   `r.yaml:2: "queue" has the tag !Ref`,
	"routes:\n- &a {<<: *a}":          `r.yaml:2: "<<" takes one alias`,
	"dead-letter-queue: a":            `r.yaml:1: "dead-letter-queue" belongs in a route`,
	"routes:\n- deadLetterQueue: a b": `r.yaml:2: "deadLetterQueue": "a b" is not a queue name`,

	"routes:\n- queue: a\n  Queue: b":                  `r.yaml:3: "Queue" is given twice`,
	"routes: [{queue: a}]\n---\nroutes: []":            "r.yaml:2: a second document",
	"defaults: {name: a}\nroutes: [{queue: a}]":        "r.yaml:1: a name belongs to one route",
	"defaults: [a]\nroutes: [{queue: a}]":              `r.yaml:1: "defaults" must hold keys`,
	"routes: [{http-signing-key: a,hunter2}]":          "r.yaml:1: a key with no value",
	"routes: [{target:https://host/hunter2}]":          `r.yaml:1: "target" needs a space`,
	"routes:\n- http-headers:\n    Key: {secret}":      `r.yaml:3: "Key" takes one value; put quotes`,
	"routes:\n- http-headers: {A: \"hunter2\\nB: c\"}": "r.yaml:2: a header must be one line",
	"routes:\n" + strings.Repeat("- queue: a\n", 101):  "r.yaml:2: 101 routes are more than the limit of 100",
}

func asUTF16(text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		data = append(data, byte(unit), byte(unit>>8))
	}
	return string(data)
}

func parse(t *testing.T, text string) []Route {
	t.Helper()
	routes, err := Parse("r.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return routes
}

func TestReadsAsPeopleSaveIt(t *testing.T) {
	for form, text := range sampleForms {
		t.Run(form, func(t *testing.T) {
			var got []map[string]string
			for _, route := range parse(t, text) {
				texts := map[string]string{"name": route.Name}
				for name, value := range route.Values {
					texts[name] = value.Text
				}
				got = append(got, texts)
			}
			if diff := cmp.Diff(sampleRoutes, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestValueKeepsItsLineAndSpelling(t *testing.T) {
	route := parse(t, sampleForms["other key styles"])[0]
	want := Value{Text: "20/s", Key: "RATE_LIMIT", Place: Place{"r.yaml", 4}}
	if got := route.Values[settings.RateLimit.Name]; got != want || route.Place.Line != 6 {
		t.Errorf("got %+v in a route at %v; want %+v, at line 6", got, route.Place, want)
	}
}

func TestEverySettingOfARouteIsAKey(t *testing.T) {
	for _, s := range settings.All() {
		routes, err := Parse("r.yaml", fmt.Appendf(nil, "routes: [{%s: x}]", s.Flag()))
		if s.Section == settings.WholeRun {
			if err == nil {
				t.Errorf("%s was accepted in a route", s.Flag())
			}
		} else if err != nil || routes[0].Values[s.Name].Text != "x" {
			t.Errorf("%s: got %v, %v", s.Flag(), routes, err)
		}
	}
}

func TestValuesBecomeTheTextOfAVariable(t *testing.T) {
	for _, c := range []struct {
		setting    *settings.Setting
		yaml, want string
	}{
		{settings.Queue.Setting, "0123", "0123"},
		{settings.Queue.Setting, "no", "no"},
		{settings.Concurrency.Setting, "5.0", "5"},
		{settings.HTTPHeaders.Setting, "{Version: 1.0}", "Version: 1.0"},
		{settings.ActiveHours.Setting, "01:00-05:00 UTC", "01:00-05:00 UTC"},
		{settings.HTTPPermanentStatuses.Setting, "[400.0, 410-422]", "400,410-422"},
		{settings.HTTPHeaders.Setting, "\n    Authorization: Bearer {secret}\n    X-N: 1", "Authorization: Bearer {secret}\nX-N: 1"},
		{settings.HTTPHeaders.Setting, "\n  - A: b\n  - 'C: d'", "A: b\nC: d"},
		{settings.HTTPHeaders.Setting, "{}", ""},
	} {
		route := parse(t, "routes:\n- "+c.setting.Flag()+": "+c.yaml)[0]
		if got := route.Values[c.setting.Name].Text; got != c.want {
			t.Errorf("%s: %q became %q, want %q", c.setting.Flag(), c.yaml, got, c.want)
		}
	}
}

func TestBadFileGetsOneErrorWithItsLine(t *testing.T) {
	for text, want := range badFiles {
		_, err := Parse("r.yaml", []byte(text))
		if err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "\n") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.60q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestSyntaxErrorNamesASlipThatIsHardToSee(t *testing.T) {
	for text, want := range map[string]string{
		"```yaml\n" + sample: "line 1 is a Markdown fence",
		"// routes\n" + strings.ReplaceAll(sampleJSON, ":", ": "): "line 1 starts with //",
		strings.Replace(sample, " ", "\u00a0", 1):                 "line 1 has a no-break space",
		strings.ReplaceAll(sample, "  ", "\t"):                    "line 3 is indented with a tab",
	} {
		if _, err := Parse("r.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFileOverTheLimitIsRefusedNotCutShort(t *testing.T) {
	for size, wantRefused := range map[int]bool{maxBytes: false, maxBytes + 1: true, 4 * maxBytes: true} {
		path := filepath.Join(t.TempDir(), "r.yaml")
		if err := os.WriteFile(path, []byte(sample+strings.Repeat("#", size-len(sample))), 0o600); err != nil {
			t.Fatal(err)
		}
		data, err := ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		_, err = Parse(path, data)
		if (err != nil) != wantRefused || wantRefused && !strings.Contains(err.Error(), "256 KiB") {
			t.Errorf("%d bytes: got error %v", size, err)
		}
	}
}

func TestAliasesCannotBlowASmallFileUp(t *testing.T) {
	text := "routes:\n- &r {queue: &big " + strings.Repeat("x", 100_000) + ", http-headers: [*big, *big, *big]}\n" + strings.Repeat("- *r\n", 99)
	if _, err := Parse("r.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), "aliases expand") {
		t.Errorf("got error %v", err)
	}
}

func TestContentIsToldFromAPath(t *testing.T) {
	for config, want := range map[string]bool{sample: true, sampleJSON: true, "routes: [{queue: a}]": true, "my routes.yaml": false, `C:\routes.json`: false} {
		if IsInline(config) != want {
			t.Errorf("IsInline(%q) = %v", config, !want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range sampleForms {
		f.Add([]byte(text))
	}
	for text := range badFiles {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		routes, err := Parse("r.yaml", data)
		if err != nil {
			for line := range strings.SplitSeq(err.Error(), "\n") {
				if !strings.HasPrefix(line, "r.yaml:") || len(line) > 1000 {
					t.Fatalf("an error line is long, or does not name the file: %q", line)
				}
			}
			return
		}
		if len(routes) == 0 || len(routes) > maxRoutes {
			t.Fatalf("accepted %d routes", len(routes))
		}
		for _, route := range routes {
			for name, value := range route.Values {
				if s, known := lookUp(fold(value.Key)); !known || s.Name != name || s.Section == settings.WholeRun || value.Place.Line < 1 {
					t.Fatalf("accepted %+v as %s", value, name)
				}
			}
		}
	})
}

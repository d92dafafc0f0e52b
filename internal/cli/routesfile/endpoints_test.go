package routesfile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// endpointTexts gives each key its values, by variable name.
func endpointTexts(t *testing.T, text string) map[string]map[string]string {
	t.Helper()
	endpoints, err := ParseEndpoints("e.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	texts := map[string]map[string]string{}
	for _, e := range endpoints {
		texts[e.Key] = map[string]string{}
		for name, value := range e.Values {
			texts[e.Key][name] = value.Text
		}
	}
	return texts
}

func TestEndpointsAreSpeltAsRoutesAre(t *testing.T) {
	const plain = "version: 1\nendpoints:\n  acme:\n    target: https://a.test/x\n    http-headers:\n      A: b\n    http-signing-key: [k1, k2]\n    rate-limit: 5/s\n"
	want := map[string]map[string]string{"acme": {
		"POLLER_TARGET": "https://a.test/x", "POLLER_HTTP_HEADERS": "A: b", "POLLER_HTTP_SIGNING_KEY": "k1,k2", "POLLER_RATE_LIMIT": "5/s",
	}}
	for name, text := range map[string]string{
		"plain":        plain,
		"no version":   strings.TrimPrefix(plain, "version: 1\n"),
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"UTF-16":       asUTF16(plain),
		"JSON":         "{\"Endpoints\":\t" + `{"acme": {"POLLER_TARGET": "https:\/\/a.test\/x", "httpHeaders": ["A: b"], "HTTP_SIGNING_KEY": "k1,k2", "rateLimit": "5/s"}}}`,
		"merged":       `endpoints: {acme: {<<: {rate-limit: 5/s, target: other}, target: "https://a.test/x", http-headers: "A: b", http-signing-key: "k1,k2"}}`,
	} {
		if diff := cmp.Diff(want, endpointTexts(t, text)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestAnEndpointsKeyStaysAsItIsWritten(t *testing.T) {
	text, want := "endpoints:\n", map[string]map[string]string{}
	for _, key := range []string{"007", "7", "1e3", "1000", "no", "null", "1.0", "2026-01-02", "acme", "Acme", "a-b", "a_b", "ab", "poller-ab", "version"} {
		text += fmt.Sprintf("  %s: {target: for %[1]s}\n", key)
		want[key] = map[string]string{"POLLER_TARGET": "for " + key}
	}
	if diff := cmp.Diff(want, endpointTexts(t, text)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestABadTableGetsOneErrorThatQuotesNoValue(t *testing.T) {
	const entry = "endpoints:\n  acme:\n    "
	for text, want := range map[string]string{
		"":                             `e.yaml: empty; want "endpoints:"`,
		"s3cr3t":                       `e.yaml:1: want "endpoints:"`,
		"version: 1":                   `no "endpoints" key`,
		"endpoints:":                   "or be {} for none",
		"endpoints: [a]":               "must hold an entry for each key",
		"version: 2\nhosts: {}":        "needs a newer poller",
		"endpionts: {}":                `the nearest is "endpoints"`,
		"defaults: {}":                 "the route's own settings are the defaults",
		"endpoints: {}\n---\na: b":     "put all endpoints in one mapping",
		"endpoints:\n a: {}\n 'a': {}": `e.yaml:3: "a" is given twice`,
		`endpoints: {"": {}}`:          "not blank",
		"endpoints: {[a]: {}}":         "must be text",
		"endpoints: {a: s3cr3t}":       "must hold keys and values",
		"endpoints: {a:s3cr3t}":        "must hold keys and values",

		entry + "traget: s3cr3t":                 `e.yaml:3: unknown key "traget"; the nearest is "target"`,
		entry + "signing-key: s3cr3t":            `the nearest is "http-signing-key"`,
		entry + "http-method: PUT":               "may have only target, http-headers, http-signing-key, rate-limit",
		entry + "{target: a, TARGET: b}":         "is given twice",
		entry + "{http-signing-key: a, s3cr3t}":  "put quotes around a value that holds a comma",
		entry + "http-headers: {X-Key: *s3cr3t}": "starts with *",
		entry + "http-signing-key: !s3cr3t":      "starts with !",
		entry + `target: "https://s3cr3t`:        "not valid YAML",

		strings.Repeat("#", 8<<20+1):                "larger than the limit of 8 MiB",
		"[" + strings.Repeat("a,", 4_000_000) + "]": "limit of 500000 lines and commas",
	} {
		_, err := ParseEndpoints("e.yaml", []byte(text))
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "s3cr3t") || strings.Contains(got, "\n") {
			t.Errorf("%.60q gave %q, want %q", text, got, want)
		}
	}
}

func TestATableHasUpToTenThousandEntries(t *testing.T) {
	var entries strings.Builder
	for i := range 10_000 {
		fmt.Fprintf(&entries, "  k%d: {}\n", i)
	}
	if n := len(endpointTexts(t, "endpoints:\n"+entries.String())); n != 10_000 {
		t.Errorf("read %d entries", n)
	}
	for _, more := range []string{"  more: {}\n", "  <<: {more: {}}\n"} {
		if _, err := ParseEndpoints("e.yaml", []byte("endpoints:\n"+entries.String()+more)); !strings.Contains(fmt.Sprint(err), "limit of 10000") {
			t.Errorf("with %q: %v", more, err)
		}
	}
}

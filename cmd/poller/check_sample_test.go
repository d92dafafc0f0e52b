package main

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func saved(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func checkSample(t *testing.T, sample string, args ...string) result {
	t.Helper()
	return execute(t, nil, slices.Concat([]string{"check", "--queue", "orders", "--sample", saved(t, sample)}, args)...)
}

func TestSampleShowsItsRequestWithoutSecretsAndSendsNothing(t *testing.T) {
	hook := serveHook(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("got a request for %s", r.URL) })
	t.Setenv("AWS_ENDPOINT_URL", hook)
	shape := []string{
		"--http-method", "PUT", "--http-body", `{"text": "new: {body.name}", "key": "s3cr3t0123456789ab"}`, "--http-signing-key", "whsec_s3cr3tAA",
		"--http-headers", "X-Key: s3cr3t\nX-Id: order-{body.id}\nX-Both: s3cr3t{secret}{body.id}\nAccept: text/csv", "--http-secret", "token",
	}
	url := hook + "/Xs3cr3tXXXXXXXXXXXXX/{body.id}?key=s3cr3t&id={body.id}"
	for _, credentials := range [][]string{
		{"--target", strings.Replace(url, "//", "//me:s3cr3t@", 1)},
		{"--target", url, "--http-sigv4", "lambda"},
		{"--target", url, "--http-oauth-token-url", hook, "--http-oauth-client-id", "me", "--http-oauth-client-secret", "s3cr3t"},
	} {
		const sample = `{"id": 7, "name": "A` + "\u202e" + `"}`
		got := checkSample(t, sample, append(credentials, shape...)...)
		for _, want := range []string{
			"PUT " + hook + "/[redacted]/7?key=[redacted]&id=7\n", "X-Id: order-7\n", "Accept: text/csv\n", "X-Aws-Sqsd-Queue: orders\n",
			"Authorization: [redacted]\n", "Webhook-Signature: [redacted]\n", `{"text": "new: A\u202e", "key": "[redacted]"}`,
		} {
			got.expect(t, 0, want, "")
		}
		asJSON := checkSample(t, sample, slices.Concat(credentials, shape, []string{"--json"})...)
		if r := lastLine[map[string][]sampledRoute](t, asJSON.stdout)["routes"][0]; r.Request.Method != http.MethodPut || strings.Contains(got.stdout+asJSON.stdout, "s3cr3t") {
			t.Errorf("got %s%s", got.stdout, asJSON.stdout)
		}
	}
}

func TestSampleMeetsWhatAMessageWould(t *testing.T) {
	const url, envelope = "--target=http://127.0.0.1:1/", `{"Type": "Notification", "TopicArn": "t", "Message": "{\"id\": 7}"}`
	const printed = `{"id":"m1","queue":"dead","group":"g","receiveCount":3,"attributes":{"shop":{"dataType":"String","stringValue":"acme"}},"body":"{\"id\": 7}"}`
	const filter = `--filter={"body":{"id":[7]},"awsRegion":["us-east-1"]} --unmatched=delete `
	table := "--key={body.shop} --http-endpoints=" + saved(t, "endpoints: {acme: {target: 'http://127.0.0.1:1/acme'}}")
	for _, c := range []struct {
		sample, args string
		code         int
		want         string
	}{
		{`{"id": 7}`, filter + url, 0, "filter        matches\n  request       POST"},
		{envelope, filter + url, 0, "does not match, so the route would delete the message"},
		{envelope, filter + url + "{body.id} --unwrap-sns", 0, ":1/7\n"},
		{printed, url + "{attr.shop}/{message.id}/{message.group}/{body.id}", 0, ":1/acme/m1/g/7\n"},
		{`{"id": 7}`, url + " --http-batch=json --http-body=[{body.id}]", 0, " [[7]]\n"},
		{"{\n'id': 7}", url + " --http-batch=json", exitMessages, "text, not JSON (line 2"},
		{`{"id": 7}`, url + "{body.name}", exitMessages, "FAILED: cannot fill {body.name}"},
		{`{"shop": "acme"}`, table, 0, `key           "acme"` + "\n  request       POST http://127.0.0.1:1/acme\n"},
		{`{"shop": "new"}`, table, exitMessages, `no endpoint for the key "new"`},
		{`{"id": 7}`, filter + "--target=print-and-delete", 0, "matches\n  request       none"},
	} {
		checkSample(t, c.sample, strings.Fields(c.args)...).expect(t, c.code, c.want, "")
	}
}

func TestSampleIsTheSameHoweverItWasSavedOrElseRefused(t *testing.T) {
	args := []string{"--target", "http://127.0.0.1:1/", "--http-body", `"{body}"`}
	for _, sample := range []string{"a\nb", "\ufeffa\r\nb\r\n", "a\nb\n\n"} {
		checkSample(t, sample, args...).expect(t, 0, ` "a\nb"`+"\n", "")
	}
	const printed = `{"id":"m1","queue":"q","receiveCount":1,"body":"b"}` + "\n"
	for sample, cause := range map[string]string{
		"\xff\xfea\x00": "save it as UTF-8", "a\x00b\x00": "save it as UTF-8", "\n": "empty", printed + printed: "keep one line",
		"a\x1b": "SQS would refuse", strings.Repeat("x", 1<<20+1): "SQS would refuse", strings.Repeat("x", 3<<20): "at most 1 MiB",
	} {
		checkSample(t, sample, args...).expect(t, exitUsage, "", cause)
	}
}

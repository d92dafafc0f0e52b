package check

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/redact"
	"github.com/poller/poller/target"
)

// hidden is the word that package redact uses.
const hidden = "[redacted]"

// A Request is what a message would become, without the secrets.
type Request struct {
	Method  string      `json:"method"`
	URL     string      `json:"url"`
	Headers http.Header `json:"headers"`
	Body    string      `json:"body"`
}

// Lines is the request as HTTP lays it out.
func (r *Request) Lines() []string {
	lines := []string{r.Method + " " + r.URL}
	for _, name := range slices.Sorted(maps.Keys(r.Headers)) {
		lines = append(lines, name+": "+strings.Join(r.Headers[name], ", "))
	}
	return append(append(lines, ""), strings.Split(strings.TrimSuffix(r.Body, "\n"), "\n")...)
}

// Preview has the real target make its request, with stand-ins for its credentials
// and its transport. batch is POLLER_HTTP_BATCH. An error is the message's fault.
func Preview(ctx context.Context, cfg target.HTTPConfig, batch string, msg poller.Message) (*Request, error) {
	var caught catcher
	offline := withoutCredentials(cfg)
	offline.Transport = &caught
	if err := handle(ctx, offline, batch, msg); caught.request == nil {
		return nil, err
	}
	caught.request.hideSecrets(cfg)
	return caught.request, nil
}

func handle(ctx context.Context, cfg target.HTTPConfig, batch string, msg poller.Message) error {
	if batch == "" {
		t, err := target.NewHTTP(cfg)
		if err != nil {
			return err
		}
		return t.Handle(ctx, msg)
	}
	t, err := target.NewHTTPBatch(target.HTTPBatchConfig{HTTPConfig: cfg, Lines: batch == "lines"})
	if err != nil {
		return err
	}
	failures, _ := errors.AsType[poller.Failures](t.Handle(ctx, []poller.Message{msg}))
	return failures[msg.ID]
}

// withoutCredentials copies only what shapes a request and needs no call.
func withoutCredentials(cfg target.HTTPConfig) target.HTTPConfig {
	bare := target.HTTPConfig{
		URL: cfg.URL, Method: cfg.Method, ContentType: cfg.ContentType, Body: cfg.Body,
		NoWorkerHeaders: cfg.NoWorkerHeaders, TaskPaths: cfg.TaskPaths, Headers: map[string]string{},
	}
	for name, value := range cfg.Headers {
		bare.Headers[name] = regexp.MustCompile(`\{secret[^{}]*\}`).ReplaceAllString(value, "0")
	}
	if cfg.OAuthTokenURL != "" || cfg.SigV4 != "" {
		bare.Headers["Authorization"] = hidden
	}
	if cfg.SigningKey != "" {
		bare.SigningKey = "whsec_AAAA"
	}
	return bare
}

// A catcher is a transport that keeps its request, and sends nothing.
type catcher struct{ request *Request }

func (c *catcher) RoundTrip(req *http.Request) (*http.Response, error) {
	defer req.Body.Close()
	body, _ := io.ReadAll(req.Body) // it is in memory
	c.request = &Request{req.Method, req.URL.String(), req.Header.Clone(), string(body)}
	return nil, errors.New("not sent")
}

// hideSecrets errs toward hiding: a key may be typed into any header or parameter.
func (r *Request) hideSecrets(cfg target.HTTPConfig) {
	field := regexp.MustCompile(`\{(?:body|attr|message)\.[^{}]*\}`)
	secret := []string{"Authorization", "Cookie", "Webhook-Signature"}
	typed := strings.Join(append(slices.Collect(maps.Values(cfg.Headers)), cfg.Body), " ")
	for name, value := range cfg.Headers {
		name = http.CanonicalHeaderKey(name)
		harmless := field.MatchString(value) || slices.Contains([]string{"Accept", "Content-Type", "Host", "User-Agent"}, name)
		if !harmless || strings.Contains(value, "{secret") {
			secret = append(secret, name)
		}
	}
	// Elsewhere a key shows by its looks. A webhook's path may have no digit, but has capitals.
	keys := redact.New(append(longWords(field.ReplaceAllString(typed, " "), `\d`), longWords(field.ReplaceAllString(cfg.URL, " "), `[\dA-Z]`)...))
	for name, values := range r.Headers {
		if r.Headers[name] = []string{keys.Text(strings.Join(values, ", "))}; slices.Contains(secret, name) {
			r.Headers[name] = []string{hidden}
		}
	}
	r.URL, r.Body = keys.Text(hideFixedParameters(r.URL, cfg.URL)), keys.Text(r.Body)
}

// longWords are those of 16 characters or more that hold a mark.
func longWords(text, mark string) []string {
	marked := regexp.MustCompile(mark)
	return slices.DeleteFunc(regexp.MustCompile(`[\w+-]{16,}`).FindAllString(text, -1), func(word string) bool { return !marked.MatchString(word) })
}

// hideFixedParameters keeps the values that came from the message.
func hideFixedParameters(sent, configured string) string {
	path, query, ok := strings.Cut(sent, "?")
	if !ok {
		return sent
	}
	parameters := strings.Split(query, "&")
	for i, parameter := range parameters {
		if name, value, _ := strings.Cut(parameter, "="); value != "" && strings.Contains(configured, parameter) {
			parameters[i] = name + "=" + hidden
		}
	}
	return path + "?" + strings.Join(parameters, "&")
}

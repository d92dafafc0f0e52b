package target

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/poller/poller/internal/placeholder"
	"github.com/poller/poller/internal/settings"
)

// HTTPConfig describes an [HTTP] target. URL is required; elsewhere zero means the default.
type HTTPConfig struct {
	// URL is http or https. A user and password in it become basic authentication.
	//
	// In its path and query, {body.order.id}, {attr.NAME}, {message.id} and
	// {message.group} stand for the message's own fields, escaped. A message
	// that lacks one fails permanently.
	URL string
	// Method is POST by default; or PUT, PATCH, DELETE or GET.
	Method string
	// ContentType is application/json by default.
	ContentType string
	// Body is a template that takes the place of the message's body, with URL's
	// placeholders and {body} for all of it: {"text": "new: {body.name}", "tags": {body.tags}}.
	// Values are escaped as the content type needs: JSON, a form or plain text.
	Body string
	// Headers are added to each request, and win over the built-in ones. In a
	// value, {secret} stands for Secret's text and {secret:key} for one key of
	// its JSON. URL's placeholders work here too.
	Headers map[string]string
	// NoWorkerHeaders leaves out Elastic Beanstalk's X-Aws-Sqsd headers.
	NoWorkerHeaders bool
	// TaskPaths are the paths on URL's host that Elastic Beanstalk's periodic
	// tasks may name. A task for any other fails permanently.
	TaskPaths []string

	// Secret is the ARN or name of a Secrets Manager secret. It is read once,
	// and again after a 401 or a 403.
	Secret string
	// SigningKey signs requests as Standard Webhooks: "whsec_" and base64, or
	// {secret:key}. During a rotation give two, with a space between them.
	SigningKey string
	// OAuthTokenURL issues a bearer token for the client credentials grant. All
	// calls share the token, which is fetched again at its expiry, or after a 401 or a 403.
	OAuthTokenURL string
	// OAuthClientID and OAuthClientSecret are each a literal or {secret:key}.
	OAuthClientID, OAuthClientSecret string
	// OAuthScopes and OAuthAudience go with the request for a token, if set.
	OAuthScopes   []string
	OAuthAudience string
	// OAuthForm is further fields for that request, written as in a URL's query:
	// "resource=https://api.example.com&tenant=7".
	OAuthForm string
	// TLSCert and TLSKey are a client certificate and its key, as PEM. Each is a
	// file's path, {secret} or {secret:key}. Without TLSKey, TLSCert holds both. They
	// are read again when the certificate expires or may have been refused.
	TLSCert, TLSKey string
	// SigV4 signs requests for a service: "lambda" for a function URL, or
	// "execute-api" for API Gateway. The region is the host's, or else the AWS field's.
	SigV4 string
	// AWS is needed only for Secret and SigV4.
	AWS aws.Config

	// SuccessStatuses commit a message. The default is 200 to 299.
	SuccessStatuses []int
	// UnavailableStatuses blame the endpoint. The default, for nil, is 401, 403,
	// 429, 502, 503 and 504.
	UnavailableStatuses []int
	// PermanentStatuses send a message to the dead-letter queue at once. A
	// status given in one list leaves the defaults of the others.
	PermanentStatuses []int

	// SuccessAnswer is a pattern in the language of filters, such as {"ok": [true]},
	// or a list of them. With it, a success status commits only if the answer is
	// JSON of up to 1 MiB that matches. Otherwise the message backs off.
	SuccessAnswer string
	// UnavailableAnswer and PermanentAnswer are tried first, in that order, with
	// any status but an unavailable one. A match counts as such a status would.
	UnavailableAnswer, PermanentAnswer string
	// Logger gets one warning if a committed answer reads as a failure. The
	// default is [slog.Default].
	Logger *slog.Logger

	// Transport makes the requests. The default keeps a connection alive for
	// each concurrent call, and heeds HTTPS_PROXY and its kin.
	Transport http.RoundTripper
}

var (
	methods = []string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodGet}
	// framingHeaders are the transport's to set.
	framingHeaders = []string{"Connection", "Content-Length", "Te", "Trailer", "Transfer-Encoding", "Upgrade"}
)

// NewHTTP checks cfg and returns its target.
func NewHTTP(cfg HTTPConfig) (*HTTP, error) { return newHTTP(&cfg, nil) }

func newHTTP(cfg *HTTPConfig, bad problems) (*HTTP, error) {
	urlFields, fieldsErr := placeholder.ParseURL(cfg.URL)
	endpoint, err := parseEndpoint(cfg.URL)
	bad.check("URL", cmp.Or(fieldsErr, err))
	method := strings.ToUpper(cmp.Or(cfg.Method, settings.HTTPMethod.Default))
	if !slices.Contains(methods, method) {
		bad.check("Method", fmt.Errorf("%.40q is not one of %s", cfg.Method, strings.Join(methods, ", ")))
	}
	bad.check("ContentType", checkContentType(cfg.ContentType))
	header := fixedHeader(cfg, endpoint.User)
	body, err := parseBody(cfg.Body, header)
	bad.check("Body", err)
	headersErr := checkHeaders(cfg.Headers)
	if headersErr == nil && cfg.SigningKey != "" {
		headersErr = checkWebhookID(header)
	}
	bad.check("Headers", headersErr)
	tasks, err := parseTaskPaths(cfg, endpoint)
	bad.check("TaskPaths", err)
	before := len(bad)
	bad.check("SigningKey", checkSigningKey(cfg.SigningKey, header))
	checkOAuth(cfg, header, &bad)
	checkTLS(cfg, &bad)
	if headersErr == nil && len(bad) == before { // or else the secret may only seem unused
		bad.check("Secret", checkSecret(cfg))
	}
	label := method + " " + endpoint.Host
	judge := newJudge(cfg, label, &bad)
	signer, err := newSigner(cfg, endpoint, header)
	bad.check("SigV4", err)
	if len(bad) > 0 {
		return nil, errors.Join(bad...)
	}

	endpoint.User = nil
	secrets := newSecretsCache(cfg, header)
	transport := cfg.Transport
	if transport == nil {
		transport = newTransport(cfg, secrets)
	}
	return &HTTP{
		method: method, url: endpoint, urlFields: urlFields, tasks: tasks, body: body, label: label,
		workerHeaders: !cfg.NoWorkerHeaders, auth: newAuth(cfg, secrets, transport),
		signer: signer, judge: judge, wire: &wire{transport: transport},
	}, nil
}

// parseEndpoint never returns nil, and never quotes the URL: it may hold a secret.
func parseEndpoint(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return &url.URL{}, errors.New("not a URL such as https://example.com/hook")
	}
	if port, err := strconv.ParseUint(cmp.Or(u.Port(), "80"), 10, 16); err != nil || port == 0 {
		return u, errors.New("the URL's port is not from 1 to 65535")
	}
	if strings.Contains(u.RawQuery, " ") {
		return u, errors.New("the URL's query holds a space; write it as %20")
	}
	return u, nil
}

func checkContentType(text string) error {
	if text == "" {
		return nil
	}
	if kind, _, err := mime.ParseMediaType(text); err != nil || !strings.Contains(kind, "/") || hasControl(text) {
		return fmt.Errorf("%.100q is not a media type such as text/plain", text)
	}
	return nil
}

// parseBody returns nil for no template.
func parseBody(text string, header http.Header) (*placeholder.Body, error) {
	switch {
	case text == "":
		return nil, nil
	case usesSecret(text):
		return nil, errors.New("{secret} cannot stand in the body; send it in a header")
	}
	return placeholder.ParseBody(text, header.Get("Content-Type"))
}

func checkHeaders(headers map[string]string) error {
	seen := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		key, value := http.CanonicalHeaderKey(name), headers[name]
		switch {
		case name == "" || strings.ContainsFunc(name, notInToken):
			// Not quoted: a misplaced colon puts the value here.
			return errors.New("a header's name is empty, or holds a space or another character that HTTP forbids there")
		case seen[key]:
			return fmt.Errorf("%s is given twice", key)
		case slices.Contains(framingHeaders, key):
			return fmt.Errorf("%s cannot be set", key)
		}
		if err := checkHeaderValue(key, value); err != nil {
			return fmt.Errorf("the value of %s %w", key, err)
		}
		seen[key] = true
	}
	return nil
}

func checkHeaderValue(key, value string) error {
	if hasControl(value) {
		return errors.New("holds a line break or another control character")
	}
	if err := checkSecretSpelling(value); err != nil {
		return err
	}
	fields, err := placeholder.ParseHeader(value)
	switch {
	case err != nil:
		return fmt.Errorf("is wrong: %w", err)
	case fields != nil && key == "Host":
		return errors.New("has a placeholder, but a message must not pick the host")
	}
	return nil
}

// fixedHeader is what every request has, with the placeholders still in it.
func fixedHeader(cfg *HTTPConfig, user *url.Userinfo) http.Header {
	header := http.Header{"Content-Type": {cmp.Or(cfg.ContentType, settings.HTTPContentType.Default)}, "User-Agent": {"aws-sqsd/1.1"}}
	if cfg.NoWorkerHeaders {
		header.Set("User-Agent", "poller")
	}
	if user != nil {
		password, _ := user.Password()
		header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	for name, value := range cfg.Headers {
		header.Set(name, strings.TrimSpace(value))
	}
	return header
}

package target

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/poller/poller/internal/settings"
)

// HTTPConfig describes an [HTTP] target. URL is required; elsewhere zero means the default.
type HTTPConfig struct {
	// URL is http or https. A user and password in it become basic authentication.
	URL string
	// Method is POST by default; or PUT, PATCH, DELETE or GET.
	Method string
	// ContentType is application/json by default.
	ContentType string
	// Headers are added to each request, and win over the built-in ones. In a
	// value, {secret} stands for Secret's text and {secret:key} for one key of
	// its JSON.
	Headers map[string]string
	// NoWorkerHeaders leaves out Elastic Beanstalk's X-Aws-Sqsd headers.
	NoWorkerHeaders bool

	// Secret is the ARN or name of a Secrets Manager secret. It is read once,
	// and again after a 401 or a 403.
	Secret string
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
func NewHTTP(cfg HTTPConfig) (*HTTP, error) {
	var bad problems
	endpoint, err := parseEndpoint(cfg.URL)
	bad.check("URL", err)
	method := strings.ToUpper(cmp.Or(cfg.Method, settings.HTTPMethod.Default))
	if !slices.Contains(methods, method) {
		bad.check("Method", fmt.Errorf("%.40q is not one of %s", cfg.Method, strings.Join(methods, ", ")))
	}
	bad.check("ContentType", checkContentType(cfg.ContentType))
	headersErr := checkHeaders(cfg.Headers)
	bad.check("Headers", headersErr)
	if headersErr == nil {
		bad.check("Secret", checkSecret(&cfg))
	}
	verdicts := newVerdicts(&cfg, &bad)
	header := fixedHeader(&cfg, endpoint.User)
	signer, err := newSigner(&cfg, endpoint, header)
	bad.check("SigV4", err)
	if len(bad) > 0 {
		return nil, errors.Join(bad...)
	}

	endpoint.User = nil
	h := &HTTP{
		method: method, url: endpoint, label: method + " " + endpoint.Host,
		workerHeaders: !cfg.NoWorkerHeaders, header: newHeaderCache(&cfg, header),
		signer: signer, verdicts: verdicts, transport: cfg.Transport,
		replayable: method == http.MethodGet || header["Idempotency-Key"] != nil || header["X-Idempotency-Key"] != nil,
	}
	if h.transport == nil {
		h.transport = newTransport()
	}
	return h, nil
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
		case hasControl(value):
			return fmt.Errorf("the value of %s holds a line break or another control character", key)
		case strings.Contains(strings.ToLower(placeholder.ReplaceAllString(value, "")), "{secret"):
			return fmt.Errorf("the value of %s has a placeholder that is neither {secret} nor {secret:key}", key)
		}
		seen[key] = true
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

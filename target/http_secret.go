package target

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/poller/poller/internal/httpshare"
	"github.com/poller/poller/internal/placeholder"
	"github.com/poller/poller/internal/secret"
)

var secretPlaceholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{secret(?::([^{}]+))?\}`) })

// secrets are the parts of a config that may hold {secret}, with it filled in.
type secrets struct {
	source                 string // the secret's text
	sent                   bool   // the endpoint sees something of it, and not only the token's issuer
	header                 http.Header
	filled                 []filledHeader
	signingKeys            [][]byte
	clientID, clientSecret string
	certificate            *tls.Certificate // nil for none; it may come from files
}

// A filledHeader takes fields from each message.
type filledHeader struct {
	name  string
	value *placeholder.Header
}

func usesSecret(texts ...string) bool {
	return slices.ContainsFunc(texts, secretPlaceholder().MatchString)
}

func sendsSecret(cfg *HTTPConfig) bool {
	return usesSecret(cfg.SigningKey) || usesSecret(slices.Collect(maps.Values(cfg.Headers))...)
}

func checkSecretSpelling(text string) error {
	if strings.Contains(strings.ToLower(secretPlaceholder().ReplaceAllString(text, "")), "{secret") {
		return errors.New("has a placeholder that is neither {secret} nor {secret:key}")
	}
	return nil
}

func checkSecret(cfg *HTTPConfig) error {
	used := sendsSecret(cfg) || usesSecret(cfg.OAuthClientID, cfg.OAuthClientSecret, cfg.TLSCert, cfg.TLSKey)
	switch {
	case cfg.Secret == "" && used && sharedSecret(cfg) == nil:
		return errors.New("not set, but a header, the signing key, the OAuth client or the certificate has {secret}")
	case cfg.Secret == "":
		return nil
	case !used && secret.IsRef(cfg.Secret):
		return errors.New(`nothing uses it; add a header such as "Authorization: Bearer {secret}"`)
	}
	return secret.CheckRef(cfg.Secret, cfg.AWS.Region)
}

// sharedSecret is the secret that was read for many targets at once, or nil.
func sharedSecret(cfg *HTTPConfig) *secret.Value {
	if common, ok := cfg.Transport.(httpshare.Common); ok {
		return common.Secret
	}
	return nil
}

// newSecretsCache takes a checked config, and the header that every request has.
func newSecretsCache(cfg *HTTPConfig, header http.Header) *cache[secrets] {
	template := secretsTemplate{sendsSecret(cfg) || cfg.TLSCert != "", header, cfg.SigningKey, cfg.OAuthClientID, cfg.OAuthClientSecret, cfg.TLSCert, cfg.TLSKey}
	if cfg.Secret == "" {
		value := cmp.Or(sharedSecret(cfg), &secret.Value{})
		return newCache(func(context.Context) (*secrets, error) { return template.fill(value) })
	}
	reader := secret.NewReader(cfg.AWS, cfg.Secret)
	return newCache(func(ctx context.Context) (*secrets, error) {
		value, err := reader.Read(ctx)
		if err != nil {
			return nil, err
		}
		return template.fill(value)
	})
}

// A secretsTemplate is [secrets] as the config gives them.
type secretsTemplate struct {
	sent                               bool
	header                             http.Header
	signingKey, clientID, clientSecret string
	tlsCert, tlsKey                    string
}

func (t secretsTemplate) fill(value *secret.Value) (*secrets, error) {
	var failed error
	fill := func(text string) string {
		return secretPlaceholder().ReplaceAllStringFunc(text, func(found string) string {
			part, err := secretPart(value, secretPlaceholder().FindStringSubmatch(found)[1])
			failed = cmp.Or(failed, err)
			return part
		})
	}
	s := &secrets{source: value.Text, sent: t.sent, header: http.Header{}, clientID: fill(t.clientID), clientSecret: fill(t.clientSecret)}
	for _, name := range slices.Sorted(maps.Keys(t.header)) {
		// Parsed before the secret is in it, and filled after: neither is read as the other's placeholder.
		if fields, _ := placeholder.ParseHeader(t.header[name][0]); fields != nil {
			s.filled = append(s.filled, filledHeader{name, fields.WithText(fill)})
		} else {
			s.header[name] = []string{fill(t.header[name][0])}
		}
	}
	if keys := fill(t.signingKey); failed == nil && keys != "" {
		var err error
		if s.signingKeys, err = parseSigningKeys(keys); err != nil {
			failed = fmt.Errorf("gives a signing key that is %w", err)
		}
	}
	if failed != nil {
		return nil, fmt.Errorf("%s %w", value.Label, failed)
	}
	if t.tlsCert != "" {
		var err error
		if s.certificate, err = loadCertificate(t.tlsCert, t.tlsKey, value); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// secretPart is one key of the secret's JSON, or without a key all of it.
func secretPart(value *secret.Value, key string) (part string, err error) {
	if part = value.Text; key != "" {
		if part, err = value.Field(key); err != nil {
			return "", err
		}
	}
	part = strings.TrimSpace(part) // one that was read from a file ends in a newline
	switch {
	case part == "":
		return "", errors.New("gives an empty value")
	case hasControl(part):
		return "", errors.New("holds a line break or another control character, which a header cannot")
	}
	return part, nil
}

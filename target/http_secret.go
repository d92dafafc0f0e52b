package target

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/poller/poller/internal/placeholder"
	"github.com/poller/poller/internal/sdkfix"
)

// maxSecretRef fits the ARN of a secret with the longest name.
const maxSecretRef = 600

var (
	secretPlaceholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{secret(?::([^{}]+))?\}`) })
	// secretRef matches a name or an ARN, and captures the region.
	secretRef = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:arn:[a-z-]+:secretsmanager:([a-z0-9-]+):\d{12}:secret:)?[\w/+=.@!-]+$`)
	})
)

// secrets are the parts of a config that may hold {secret}, with it filled in.
type secrets struct {
	source                 string // the secret's text
	sent                   bool   // the endpoint sees something of it, and not only the token's issuer
	header                 http.Header
	filled                 []filledHeader
	signingKeys            [][]byte
	clientID, clientSecret string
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
	used := sendsSecret(cfg) || usesSecret(cfg.OAuthClientID, cfg.OAuthClientSecret)
	ref := secretRef().FindStringSubmatch(cfg.Secret)
	switch {
	case cfg.Secret == "" && used:
		return errors.New("not set, but a header, the signing key or the OAuth client has {secret}")
	case cfg.Secret == "":
		return nil
	case ref == nil || len(cfg.Secret) > maxSecretRef:
		// Not quoted: it may be the secret's value, given by mistake.
		return errors.New("not the ARN or name of a Secrets Manager secret")
	case !used:
		return errors.New(`nothing uses it; add a header such as "Authorization: Bearer {secret}"`)
	case ref[1] == "" && cfg.AWS.Region == "":
		return errors.New("no AWS region is set; set one, or give the secret's ARN")
	}
	return nil
}

// newSecretsCache takes a checked config, and the header that every request has.
func newSecretsCache(cfg *HTTPConfig, header http.Header) *cache[secrets] {
	template := secretsTemplate{sendsSecret(cfg), header, cfg.SigningKey, cfg.OAuthClientID, cfg.OAuthClientSecret}
	if cfg.Secret == "" {
		return newCache(func(context.Context) (*secrets, error) { return template.fill("") })
	}
	id := cfg.Secret
	client := secretsmanager.NewFromConfig(cfg.AWS, func(o *secretsmanager.Options) {
		o.Region = cmp.Or(secretRef().FindStringSubmatch(id)[1], o.Region)
	})
	// A bare name is not shown, since it may be the secret's value, given by mistake.
	label := "the target's secret"
	if strings.HasPrefix(id, "arn:") {
		label = id
	}
	return newCache(func(ctx context.Context) (*secrets, error) {
		out, err := client.GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: &id}, func(o *secretsmanager.Options) {
			o.HTTPClient = sdkfix.PlainBody(o.HTTPClient)
		})
		if err != nil {
			return nil, awsError("secretsmanager:GetSecretValue", label, err)
		}
		s, err := template.fill(cmp.Or(aws.ToString(out.SecretString), string(out.SecretBinary)))
		if err != nil {
			return nil, fmt.Errorf("%s %w", label, err)
		}
		return s, nil
	})
}

// A secretsTemplate is [secrets] as the config gives them.
type secretsTemplate struct {
	sent                               bool
	header                             http.Header
	signingKey, clientID, clientSecret string
}

func (t secretsTemplate) fill(secret string) (*secrets, error) {
	var failed error
	fill := func(text string) string {
		return secretPlaceholder().ReplaceAllStringFunc(text, func(found string) string {
			part, err := secretPart(secret, secretPlaceholder().FindStringSubmatch(found)[1])
			failed = cmp.Or(failed, err)
			return part
		})
	}
	s := &secrets{source: secret, sent: t.sent, header: http.Header{}, clientID: fill(t.clientID), clientSecret: fill(t.clientSecret)}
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
			return nil, fmt.Errorf("gives a signing key that is %w", err)
		}
	}
	return s, failed
}

// secretPart is one key of the secret's JSON, or without a key all of it.
func secretPart(secret, key string) (string, error) {
	if key != "" {
		var fields map[string]json.RawMessage
		if json.Unmarshal([]byte(secret), &fields) != nil {
			return "", fmt.Errorf("is not a JSON object, which {secret:%s} needs", key)
		}
		field, ok := fields[key]
		if !ok {
			return "", fmt.Errorf("has no key %q", key)
		}
		var number json.Number
		secret = ""
		if json.Unmarshal(field, &secret) != nil && json.Unmarshal(field, &number) != nil {
			return "", fmt.Errorf("has neither a string nor a number under %q", key)
		}
		secret += number.String()
	}
	secret = strings.TrimSpace(secret) // one that was read from a file ends in a newline
	switch {
	case secret == "":
		return "", errors.New("gives an empty value")
	case hasControl(secret):
		return "", errors.New("holds a line break or another control character, which a header cannot")
	}
	return secret, nil
}

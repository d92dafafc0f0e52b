package target

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
)

// maxSecretRef fits the ARN of a secret with the longest name.
const maxSecretRef = 600

var (
	placeholder = regexp.MustCompile(`\{secret(?::([^{}]+))?\}`)
	// secretRef matches a name or an ARN, and captures the region.
	secretRef = regexp.MustCompile(`^(?:arn:[a-z-]+:secretsmanager:([a-z0-9-]+):\d{12}:secret:)?[\w/+=.@!-]+$`)
)

func checkSecret(cfg *HTTPConfig) error {
	used := false
	for _, value := range cfg.Headers {
		used = used || placeholder.MatchString(value)
	}
	ref := secretRef.FindStringSubmatch(cfg.Secret)
	switch {
	case cfg.Secret == "" && used:
		return errors.New("not set, but a header has {secret}")
	case cfg.Secret == "":
		return nil
	case ref == nil || len(cfg.Secret) > maxSecretRef:
		// Not quoted: it may be the secret's value, given by mistake.
		return errors.New("not the ARN or name of a Secrets Manager secret")
	case !used:
		return errors.New(`no header uses it; add one such as "Authorization: Bearer {secret}"`)
	case ref[1] == "" && cfg.AWS.Region == "":
		return errors.New("no AWS region is set; set one, or give the secret's ARN")
	}
	return nil
}

// newHeaderCache keeps template with the secret filled in.
func newHeaderCache(cfg *HTTPConfig, template http.Header) *cache[http.Header] {
	if cfg.Secret == "" {
		return newCache(func(context.Context) (*http.Header, error) { return &template, nil })
	}
	id := cfg.Secret
	client := secretsmanager.NewFromConfig(cfg.AWS, func(o *secretsmanager.Options) {
		o.Region = cmp.Or(secretRef.FindStringSubmatch(id)[1], o.Region)
	})
	// A bare name is not shown, since it may be the secret's value, given by mistake.
	label := "the headers' secret"
	if strings.HasPrefix(id, "arn:") {
		label = id
	}
	return newCache(func(ctx context.Context) (*http.Header, error) {
		out, err := client.GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: &id})
		if err != nil {
			return nil, awsError("secretsmanager:GetSecretValue", label, err)
		}
		header, err := fillSecret(template, cmp.Or(aws.ToString(out.SecretString), string(out.SecretBinary)))
		if err != nil {
			return nil, fmt.Errorf("%s %w", label, err)
		}
		return &header, nil
	})
}

func fillSecret(template http.Header, secret string) (http.Header, error) {
	header := template.Clone()
	var failed error
	for _, values := range header {
		values[0] = placeholder.ReplaceAllStringFunc(values[0], func(found string) string {
			text, err := secretPart(secret, placeholder.FindStringSubmatch(found)[1])
			failed = cmp.Or(failed, err)
			return text
		})
	}
	return header, failed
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

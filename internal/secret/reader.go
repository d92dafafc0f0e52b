// Package secret reads secrets from Secrets Manager. No error quotes one.
package secret

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/smithy-go"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/awserror"
	"github.com/poller/poller/internal/sdkfix"
)

// maxRef fits the ARN of a secret with the longest name.
const maxRef = 600

// refForm matches a name or an ARN, and captures the region.
var refForm = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:arn:[a-z-]+:secretsmanager:([a-z0-9-]+):\d{12}:secret:)?[\w/+=.@!-]+$`)
})

// IsRef reports whether ref has the form of a secret's ARN or name.
func IsRef(ref string) bool { return len(ref) <= maxRef && refForm().MatchString(ref) }

// CheckRef says why ref cannot be read by a client in region, which may be blank.
func CheckRef(ref, region string) error {
	switch {
	case !IsRef(ref):
		// Not quoted: it may be the secret's value, given by mistake.
		return errors.New("not the ARN or name of a Secrets Manager secret")
	case cmp.Or(regionOf(ref), region) == "":
		return errors.New("no AWS region is set; set one, or give the secret's ARN")
	}
	return nil
}

func regionOf(ref string) string { return refForm().FindStringSubmatch(ref)[1] }

// A Reader reads one secret.
type Reader struct {
	client     *secretsmanager.Client
	ref, label string
}

// NewReader takes a ref that has passed [CheckRef].
func NewReader(cfg aws.Config, ref string) *Reader {
	// A bare name is not shown, since it may be the secret's value, given by mistake.
	r := &Reader{ref: ref, label: "the target's secret"}
	if strings.HasPrefix(ref, "arn:") {
		r.label = ref
	}
	r.client = secretsmanager.NewFromConfig(cfg, func(o *secretsmanager.Options) { o.Region = cmp.Or(regionOf(ref), o.Region) })
	return r
}

// Read makes a request each time. A failure that may pass is marked unavailable.
func (r *Reader) Read(ctx context.Context) (*Value, error) {
	out, err := r.client.GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: &r.ref}, func(o *secretsmanager.Options) {
		o.HTTPClient = sdkfix.PlainBody(o.HTTPClient)
	})
	if err != nil {
		if err = awserror.Describe("secretsmanager:GetSecretValue", r.label, err); mayPass(err) {
			err = poller.Unavailable(err)
		}
		return nil, err
	}
	return &Value{Label: r.label, Text: cmp.Or(aws.ToString(out.SecretString), string(out.SecretBinary))}, nil
}

// mayPass is false if Secrets Manager refused the request itself, as for a
// missing secret or a denied permission.
func mayPass(err error) bool {
	_, refused := errors.AsType[smithy.APIError](err)
	return !refused || retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err) == aws.TrueTernary
}

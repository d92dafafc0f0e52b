package target

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/poller/poller"
)

// maxSkew is a little under the five minutes that AWS allows a signature.
const maxSkew = 4 * time.Minute

var hostRegion = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\.(?:lambda-url|execute-api)\.([a-z]+(?:-[a-z]+)+-\d+)\.`)
})

// A signer adds SigV4 to requests.
type signer struct {
	v4              *v4.Signer
	credentials     aws.CredentialsProvider
	service, region string
	ahead           atomic.Int64 // how far AWS's clock is from the local one, as a Duration
}

// newSigner returns nil if cfg asks for no signing.
func newSigner(cfg *HTTPConfig, endpoint *url.URL, header http.Header) (*signer, error) {
	if cfg.SigV4 == "" {
		return nil, nil
	}
	s := &signer{v4: v4.NewSigner(), credentials: cfg.AWS.Credentials, service: cfg.SigV4, region: cfg.AWS.Region}
	if m := hostRegion().FindStringSubmatch(strings.ToLower(endpoint.Hostname())); m != nil {
		s.region = m[1]
	}
	switch {
	case s.service != "lambda" && s.service != "execute-api":
		return nil, fmt.Errorf("%.40q is neither lambda nor execute-api", s.service)
	case header["Authorization"] != nil:
		return nil, errors.New("a signature needs the Authorization header, which the headers or the URL's password already use")
	case s.credentials == nil:
		return nil, errors.New("there are no AWS credentials to sign with")
	case s.region == "" && endpoint.Host != "":
		return nil, errors.New("no AWS region is set, and the URL's host has none")
	}
	return s, nil
}

func (s *signer) retrieve(ctx context.Context) (aws.Credentials, error) {
	ctx, cancel := context.WithTimeout(ctx, awsTimeout)
	defer cancel()
	credentials, err := s.credentials.Retrieve(ctx)
	if err != nil {
		return aws.Credentials{}, poller.Unavailable(fmt.Errorf("get credentials for SigV4: %w", err))
	}
	return credentials, nil
}

func (s *signer) sign(req *http.Request, body string) error {
	credentials, err := s.retrieve(req.Context())
	if err != nil {
		return err
	}
	sum := sha256.Sum256([]byte(body))
	digest := hex.EncodeToString(sum[:])
	req.Header.Set("X-Amz-Content-Sha256", digest)
	req.URL = new(*req.URL) // signing rewrites the query
	return s.v4.SignHTTP(req.Context(), credentials, req, digest, s.service, s.region, time.Now().Add(s.offset()))
}

func (s *signer) offset() time.Duration {
	if s == nil {
		return 0
	}
	return time.Duration(s.ahead.Load())
}

// correctClock reports whether a request that was signed with the given offset
// was refused for its time. Signatures then go by the answer's clock.
func (s *signer) correctClock(used time.Duration, refusal answer) bool {
	theirs, err := http.ParseTime(refusal.header.Get("Date"))
	if s == nil || err != nil || (time.Until(theirs)-used).Abs() < maxSkew {
		return false
	}
	s.ahead.Store(int64(time.Until(theirs)))
	return true
}

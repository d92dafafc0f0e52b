package s3payload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/redact"
)

// A read may take readTimeout, and a second more for each MiB. Without a bound,
// a silent S3 would hold a slot until the run ends.
const readTimeout = 10 * time.Second

// A largerError says that an object does not fit the room that was taken for it.
type largerError struct {
	size int // 0 if the server did not say
}

func (largerError) Error() string { return "the payload in S3 grew while it was read" }

// A store reads objects, in whatever region their bucket is: a pointer has none.
type store struct {
	client Client

	mu      sync.Mutex
	regions map[string]string // of the buckets that are not in the client's
}

// get returns an object of up to room bytes.
func (s *store) get(ctx context.Context, o object, room int) (string, error) {
	readCtx, cancel := context.WithTimeout(ctx, readTimeout+time.Duration(room>>20)*time.Second)
	defer cancel()
	out, err := s.open(readCtx, o)
	if err != nil {
		return "", blame(ctx, o, err)
	}
	defer out.Body.Close()
	var payload strings.Builder
	if out.ContentLength != nil {
		if *out.ContentLength > int64(room) {
			return "", largerError{int(*out.ContentLength)}
		}
		payload.Grow(max(int(*out.ContentLength), 0))
	}
	_, err = io.Copy(&payload, io.LimitReader(out.Body, int64(room)+1))
	switch {
	case err != nil:
		return "", blame(ctx, o, err)
	case payload.Len() > room:
		return "", largerError{}
	case !utf8.ValidString(payload.String()):
		// A body is text. Put into JSON, other bytes would change unnoticed.
		return "", poller.Permanent(errors.New("the payload in S3 is not UTF-8 text"))
	}
	return payload.String(), nil
}

func (s *store) open(ctx context.Context, o object) (*s3.GetObjectOutput, error) {
	ask := func(region string) (*s3.GetObjectOutput, error) {
		return s.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &o.Bucket, Key: &o.Key}, func(options *s3.Options) {
			options.Region = cmp.Or(region, options.Region)
			options.DisableLogOutputChecksumValidationSkipped = true // a line for each object without one
		})
	}
	s.mu.Lock()
	known := s.regions[o.Bucket]
	s.mu.Unlock()
	out, err := ask(known)
	region := regionIn(err)
	if region == "" || region == known {
		return out, err
	}
	s.mu.Lock()
	s.regions[o.Bucket] = region
	s.mu.Unlock()
	return ask(region)
}

// regionIn is where an error says that the bucket is, if it says.
func regionIn(err error) string {
	if answer, ok := errors.AsType[*awshttp.ResponseError](err); ok && answer.Response != nil && answer.Response.Response != nil {
		return answer.Response.Header.Get("X-Amz-Bucket-Region")
	}
	return ""
}

// blame words a failed read without the key, which S3's messages and the URL
// quote, and says whose fault it is.
func blame(ctx context.Context, o object, err error) error {
	cause, permanent := err.Error(), false
	if failed, ok := errors.AsType[*url.Error](err); ok {
		cause = failed.Err.Error()
	} else if refused, ok := errors.AsType[smithy.APIError](err); ok {
		switch cause = refused.ErrorCode(); cause {
		case "NoSuchKey", "NotFound":
			cause, permanent = "the object does not exist ("+cause+")", true
		case "InvalidObjectState":
			cause, permanent = "the object is archived ("+cause+")", true
		case "InvalidURI", "KeyTooLongError", "InvalidRequest": // such as for an object under its sender's own key
			permanent = true
		case "AccessDenied":
			cause += "; allow that action, s3:ListBucket (without which a missing object gives this too) and, under a customer key, kms:Decrypt"
		}
	}
	err = redact.Reword(err, fmt.Sprintf("s3:GetObject on bucket %s: %s", o.Bucket, cause))
	switch {
	case permanent:
		return poller.Permanent(err)
	case errors.Is(ctx.Err(), context.Canceled): // called off, through no fault of S3's
		return err
	}
	return poller.Unavailable(err)
}

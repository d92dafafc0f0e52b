package s3payload_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller"
	"github.com/poller/poller/s3payload"
)

// private stands for whatever must reach no error.
const private = "s3cr3t"

// A bucket is an S3 client that has these objects in every bucket.
type bucket struct {
	objects map[string]string
	reads   atomic.Int32
}

func (b *bucket) GetObject(_ context.Context, in *s3.GetObjectInput, _ ...func(*s3.Options)) (*s3.GetObjectOutput, error) {
	b.reads.Add(1)
	text, ok := b.objects[*in.Key]
	if !ok {
		return nil, &s3types.NoSuchKey{Message: in.Key}
	}
	return &s3.GetObjectOutput{Body: io.NopCloser(strings.NewReader(text)), ContentLength: new(int64(len(text)))}, nil
}

// sdkAt is the SDK's client, for a server on loopback.
func sdkAt(t *testing.T, handler http.HandlerFunc) *s3.Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return s3.NewFromConfig(aws.Config{
		Region: "us-east-1", BaseEndpoint: &server.URL, RetryMaxAttempts: 1,
		ResponseChecksumValidation: aws.ResponseChecksumValidationWhenSupported, // as LoadDefaultConfig sets it
		Credentials:                credentials.NewStaticCredentialsProvider("test", "test", ""),
	})
}

func newLoader(t *testing.T, client s3payload.Client, maxBytes int) *s3payload.Loader {
	t.Helper()
	loader, err := s3payload.New(s3payload.Config{S3: client, Buckets: []string{"other", "payloads"}, MaxBytes: maxBytes})
	if err != nil {
		t.Fatal(err)
	}
	return loader
}

type attributes = map[string]types.MessageAttributeValue

func number(n int) types.MessageAttributeValue {
	return types.MessageAttributeValue{DataType: new("Number"), StringValue: new(strconv.Itoa(n))}
}

func pointerTo(bucket, key string) string {
	return fmt.Sprintf(`["software.amazon.payloadoffloading.PayloadS3Pointer",{"s3BucketName":%q,"s3Key":%q}]`, bucket, key)
}

// pointer is a message whose id is its object's key.
func pointer(key string, size int) poller.Message {
	return poller.Message{ID: key, Body: pointerTo("payloads", key), Attributes: attributes{"ExtendedPayloadSize": number(size)}}
}

// load returns what a handler gets for msg.
func load(t *testing.T, loader *s3payload.Loader, msg poller.Message) (got poller.Message, err error) {
	err = loader.Handler(func(_ context.Context, msg poller.Message) error {
		got = msg
		return nil
	})(t.Context(), msg)
	return got, err
}

func wantError(t *testing.T, err error, is func(error) bool, mention string) {
	t.Helper()
	if err == nil || !is(err) || !strings.Contains(err.Error(), mention) || strings.Contains(err.Error(), private) {
		t.Errorf("got %v, want an error of another kind, or one that has %q and leaks nothing", err, mention)
	}
}

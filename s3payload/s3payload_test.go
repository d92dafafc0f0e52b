package s3payload_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
	"github.com/poller/poller/s3payload"
)

func TestHandlerGetsThePayloadUnderEveryMixOfNames(t *testing.T) {
	loader := newLoader(t, &bucket{objects: map[string]string{"k": "größe"}}, 0)
	for _, marker := range []string{"ExtendedPayloadSize", "SQSLargePayloadSize"} {
		for _, class := range []string{"software.amazon.payloadoffloading.PayloadS3Pointer", "com.amazon.sqs.javamessaging.MessageS3Pointer"} {
			msg := poller.Message{
				Body:       `["` + class + `", {"s3BucketName": "payloads", "s3Key": "k"}]`,
				Attributes: attributes{marker: number(7), "own": number(1)},
			}
			got, err := load(t, loader, msg)
			if _, kept := got.Attributes["own"]; err != nil || got.Body != "größe" || !kept || len(got.Attributes) != 1 || len(msg.Attributes) != 2 {
				t.Errorf("%s, %s: got %q with %v, %v", marker, class, got.Body, got.Attributes, err)
			}
		}
	}
}

func TestPointerWithoutAClassIsFollowed(t *testing.T) {
	loader := newLoader(t, &bucket{objects: map[string]string{"k": "payload"}}, 0)
	for _, body := range []string{`{"s3BucketName": "payloads", "s3Key": "k"}`, "\r\n" + `{"s3Key":"k","s3BucketName":"payloads"} `} {
		got, err := load(t, loader, poller.Message{Body: body, Attributes: attributes{"SQSLargePayloadSize": number(7)}})
		if err != nil || got.Body != "payload" {
			t.Errorf("%s: got %q, %v", body, got.Body, err)
		}
	}
}

func TestMessageWithoutTheMarkerPassesUnchanged(t *testing.T) {
	objects := &bucket{}
	for _, body := range []string{"hello", pointerTo("payloads", "k"), `{"s3BucketName":"payloads","s3Key":"k"}`} {
		if got, err := load(t, newLoader(t, objects, 0), poller.Message{Body: body}); err != nil || got.Body != body || objects.reads.Load() > 0 {
			t.Errorf("got %q, %v", got.Body, err)
		}
	}
}

func TestBadPointerFailsPermanentlyWithNoRequest(t *testing.T) {
	objects := &bucket{}
	loader := newLoader(t, objects, 100)
	for body, want := range map[string]string{
		pointerTo("foreign", private):                    "in the bucket foreign, which POLLER_S3_PAYLOAD_BUCKETS does not list",
		pointerTo("payloads/"+private, "k"):              "not a pointer",
		pointerTo("payloads", ""):                        "key is blank",
		pointerTo("payloads", "//"):                      "key is blank",
		pointerTo("payloads", "../foreign/"+private):     "has . or ..",
		pointerTo("payloads", strings.Repeat("k", 1025)): "over 1,024 bytes",
		private:                                  "not a pointer",
		`{"s3BucketName":"foreign","s3Key":"k"}`: "does not list",
		`{"s3BucketName":"payloads","s3Key":"../k"}`: "has . or ..",
		`{"order":1}`: "not a pointer",
		`["` + private + `",{"s3BucketName":"payloads","s3Key":"k"}]`: "not a pointer",
		`["software.amazon.payloadoffloading.PayloadS3Pointer",null]`: "not a pointer",
		`["software.amazon.payloadoffloading.PayloadS3Pointer"]`:      "not a pointer",
	} {
		msg := pointer("k", 1)
		msg.Body = body
		_, err := load(t, loader, msg)
		wantError(t, err, poller.IsPermanent, want)
	}
	_, err := load(t, loader, pointer("k", 101))
	wantError(t, err, poller.IsPermanent, "limit of 100 bytes (POLLER_S3_PAYLOAD_MAX_BYTES): it has 101")
	if n := objects.reads.Load(); n > 0 {
		t.Errorf("%d requests", n)
	}
}

func TestObjectsOwnSizeCountsWhateverTheSenderSaid(t *testing.T) {
	for _, chunked := range []bool{false, true} {
		loader := newLoader(t, sdkAt(t, func(w http.ResponseWriter, r *http.Request) {
			if chunked {
				w.(http.Flusher).Flush()
			}
			_, _ = io.WriteString(w, strings.TrimPrefix(r.URL.Path, "/payloads/"))
		}), 10)
		for _, said := range []int{-1, 0, 3, 10} {
			if got, err := load(t, loader, pointer("1234567890", said)); err != nil || got.Body != "1234567890" {
				t.Errorf("said %d: got %q, %v", said, got.Body, err)
			}
			_, err := load(t, loader, pointer("12345678901", said))
			wantError(t, err, poller.IsPermanent, "over the limit of 10 bytes")
		}
	}
}

func TestKeyStaysTextInTheRequest(t *testing.T) {
	const key = "a b/ü?acl&versionId=1#%2e%2e+"
	loader := newLoader(t, sdkAt(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/payloads/"+key || r.URL.Query().Has("acl") {
			t.Errorf("asked for %s", r.URL)
		}
		_, _ = io.WriteString(w, "x")
	}), 0)
	if got, err := load(t, loader, pointer(key, 1)); err != nil || got.Body != "x" {
		t.Errorf("got %q, %v", got.Body, err)
	}
}

func TestFailedReadIsBlamedOnTheMessageOrOnS3(t *testing.T) {
	refuse := func(status int, code string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(status)
			fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, r.URL.Path)
		}
	}
	for _, c := range []struct {
		answer  http.HandlerFunc
		is      func(error) bool
		mention string
	}{
		{refuse(404, "NoSuchKey"), poller.IsPermanent, "s3:GetObject on bucket payloads: the object does not exist"},
		{refuse(403, "InvalidObjectState"), poller.IsPermanent, "archived"},
		{func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "\xff") }, poller.IsPermanent, "UTF-8"},
		{refuse(404, "NoSuchBucket"), poller.IsUnavailable, "NoSuchBucket"},
		{refuse(403, "AccessDenied"), poller.IsUnavailable, "s3:ListBucket"},
		{refuse(503, "SlowDown"), poller.IsUnavailable, "SlowDown"},
		{func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, poller.IsUnavailable, "EOF"},
		{func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "9")
			_, _ = io.WriteString(w, "cut")
		}, poller.IsUnavailable, "unexpected EOF"},
		{func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Amz-Checksum-Crc32", "AAAAAA==")
			_, _ = io.WriteString(w, "corrupted")
		}, poller.IsUnavailable, "checksum"},
	} {
		got, err := load(t, newLoader(t, sdkAt(t, c.answer), 0), pointer(private, 9))
		if wantError(t, err, c.is, c.mention); got.ID != "" {
			t.Errorf("%s: the handler was called", c.mention)
		}
	}
}

type silent struct{}

func (silent) GetObject(ctx context.Context, _ *s3.GetObjectInput, _ ...func(*s3.Options)) (*s3.GetObjectOutput, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestSilentS3IsAnOutageUnlessTheCallWasCalledOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		loader := newLoader(t, silent{}, 0)
		_, err := load(t, loader, pointer("k", 1))
		wantError(t, err, poller.IsUnavailable, "deadline exceeded")

		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		wantError(t, loader.Handler(nil)(ctx, pointer("k", 1)), func(err error) bool { return !poller.IsUnavailable(err) }, "canceled")
	})
}

func TestBucketInAnotherRegionIsFoundOnce(t *testing.T) {
	var misdirected atomic.Int32
	loader := newLoader(t, sdkAt(t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/s3/") {
			misdirected.Add(1)
			w.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
			w.WriteHeader(http.StatusMovedPermanently)
			return
		}
		_, _ = io.WriteString(w, "x")
	}), 0)
	for range 3 {
		if got, err := load(t, loader, pointer("k", 1)); err != nil || got.Body != "x" || misdirected.Load() != 1 {
			t.Fatalf("got %q, %v, after %d requests to the wrong region", got.Body, err, misdirected.Load())
		}
	}
}

func TestHandlersErrorKeepsItsKindAndQuotesNoPayload(t *testing.T) {
	loader := newLoader(t, &bucket{objects: map[string]string{"k": private}}, 0)
	quote := func(msg poller.Message) error { return poller.Permanent(fmt.Errorf("bad order %q", msg.Body)) }
	err := loader.Handler(func(_ context.Context, msg poller.Message) error { return quote(msg) })(t.Context(), pointer("k", 6))
	wantError(t, err, poller.IsPermanent, `bad order "[redacted]"`)
	for _, handler := range []poller.BatchHandler{
		func(_ context.Context, msgs []poller.Message) error { return quote(msgs[0]) },
		func(_ context.Context, msgs []poller.Message) error { return poller.Failures{"k": quote(msgs[0])} },
	} {
		failures, _ := errors.AsType[poller.Failures](loader.BatchHandler(handler)(t.Context(), []poller.Message{pointer("k", 6)}))
		wantError(t, failures["k"], poller.IsPermanent, `bad order "[redacted]"`)
	}
}

func TestNewNamesEachBadField(t *testing.T) {
	_, err := s3payload.New(s3payload.Config{MaxBytes: -1})
	for _, want := range []string{"S3: not set", "Buckets: not set", "MaxBytes: is negative"} {
		wantError(t, err, func(error) bool { return true }, want)
	}
	for _, name := range []string{"s3://payloads", "arn:aws:s3:::payloads", "payloads/in", "pay*", "...", ""} {
		_, err := s3payload.New(s3payload.Config{S3: silent{}, Buckets: []string{name}})
		wantError(t, err, func(error) bool { return true }, "is not a bucket's name")
	}
}

func run(t *testing.T, cfg poller.Config) poller.RouteReport {
	t.Helper()
	cfg.Logger = slog.New(slog.DiscardHandler)
	p, err := poller.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	report, err := p.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return report.Routes[0]
}

func TestPointerInsideAnSNSNotificationIsFollowed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := pollertest.New(pollertest.Config{})
		inner, _ := json.Marshal(pointerTo("payloads", "k"))
		server.AddQueue(pollertest.QueueConfig{Name: "in"}).Send(`{"Type":"Notification","TopicArn":"arn:aws:sns:us-east-1:123456789012:t","Message":` +
			string(inner) + `,"MessageAttributes":{"ExtendedPayloadSize":{"Type":"Number","Value":"5"}}}`)
		var got string
		handler := newLoader(t, &bucket{objects: map[string]string{"k": "hello"}}, 0).Handler(func(_ context.Context, msg poller.Message) error {
			got = msg.Body
			return nil
		})
		if r := run(t, poller.Config{SQS: server, Routes: []poller.Route{{Queue: "in", UnwrapSNS: true, Handler: handler}}}); r.Deleted != 1 || got != "hello" {
			t.Errorf("got %q: %+v", got, r)
		}
	})
}

func TestPayloadsCountTowardTheByteBudget(t *testing.T) {
	const size, budget, messages = 3 << 20, 16 << 20, 30
	objects := &bucket{objects: map[string]string{"k": strings.Repeat("x", size)}}
	for _, said := range []int{size, 1} {
		synctest.Test(t, func(t *testing.T) {
			server := pollertest.New(pollertest.Config{})
			in, msg := server.AddQueue(pollertest.QueueConfig{Name: "in"}), pointer("k", said)
			for range messages {
				if _, err := server.SendMessage(t.Context(), &sqs.SendMessageInput{QueueUrl: new(in.URL()), MessageBody: &msg.Body, MessageAttributes: msg.Attributes}); err != nil {
					t.Fatal(err)
				}
			}
			var mu sync.Mutex
			held, most := 0, 0
			count := func(bytes int) {
				mu.Lock()
				defer mu.Unlock()
				held += bytes
				most = max(most, held)
			}
			handler := newLoader(t, objects, 0).Handler(func(_ context.Context, msg poller.Message) error {
				count(len(msg.Body))
				time.Sleep(time.Second)
				count(-len(msg.Body))
				return nil
			})
			r := run(t, poller.Config{SQS: server, MaxHeldBytes: budget, Routes: []poller.Route{{Queue: "in", Concurrency: messages, Handler: handler}}})
			if r.Deleted != messages || most > budget || most < 2*size {
				t.Errorf("said %d: up to %d bytes were held: %+v", said, most, r)
			}
		})
	}
}

// A request with a body would need sdkfix.PlainBody.
func TestReadSendsNoBody(t *testing.T) {
	loader := newLoader(t, sdkAt(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Body != http.NoBody {
			t.Errorf("the request has a body of length %d", r.ContentLength)
		}
		_, _ = io.WriteString(w, "x")
	}), 0)
	if got, err := load(t, loader, pointer("k", 1)); err != nil || got.Body != "x" {
		t.Errorf("got %q, %v", got.Body, err)
	}
}

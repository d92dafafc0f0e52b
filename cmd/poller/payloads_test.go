package main

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller/pollertest"
)

const s3Pointer = `["software.amazon.payloadoffloading.PayloadS3Pointer",{"s3BucketName":"payloads","s3Key":"k"}]`

// servePayload is serveSQS with one message, whose payload is in an S3 beside it.
func servePayload(t *testing.T) *pollertest.Server {
	t.Helper()
	server, queue := serveSQS(t, 0)
	_, err := server.SendMessage(t.Context(), &sqs.SendMessageInput{
		QueueUrl: new(queue.URL()), MessageBody: new(s3Pointer),
		MessageAttributes: map[string]types.MessageAttributeValue{"ExtendedPayloadSize": {DataType: new("Number"), StringValue: new("5")}},
	})
	if err != nil {
		t.Fatal(err)
	}
	endpoint := serveHook(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || r.URL.Path != "/payloads/k" {
			t.Errorf("S3 got %s %s", r.Method, r.URL)
		}
		_, _ = io.WriteString(w, "hello")
	})
	t.Setenv("AWS_ENDPOINT_URL_S3", strings.Replace(endpoint, "127.0.0.1", "localhost", 1))
	return server
}

func TestPayloadIsReadFromAListedBucket(t *testing.T) {
	run := []string{"run", "--queue", "orders", "--target", "print-and-delete", "--run-max-messages", "1"}
	servePayload(t)
	execute(t, nil, append(run, "--s3-payload-buckets", "other, payloads")...).expect(t, 0, `"body":"hello"`, "")

	servePayload(t)
	writeRoutes(t, "routes:\n- {queue: orders, s3-payload-buckets: [other, payloads]}\n")
	execute(t, nil, "run", "--config", "routes.yaml", "--target", "print-and-delete", "--run-max-messages", "1").expect(t, 0, `"body":"hello"`, "")

	servePayload(t)
	execute(t, nil, run...).expect(t, 0, "PayloadS3Pointer", "")

	servePayload(t)
	if got := execute(t, nil, append(run, "--s3-payload-buckets", "payloads", "--s3-payload-max-bytes", "4")...); got.stdout != "" || !strings.Contains(got.stderr, "limit of 4 bytes") {
		t.Errorf("got %+v", got)
	}
	execute(t, nil, append(run, "--s3-payload-buckets", "s3://payloads")...).expect(t, exitUsage, "", `--s3-payload-buckets: "s3://payloads" is not a bucket's name`)
}

func TestMoveKeepsThePointerToAPayload(t *testing.T) {
	out := servePayload(t).AddQueue(pollertest.QueueConfig{Name: "out"})
	execute(t, nil, "run", "--queue", "orders", "--target", out.ARN(), "--s3-payload-buckets", "payloads", "--run-max-messages", "1").expect(t, 0, "", "")
	if moved := out.Messages(); len(moved) != 1 || moved[0].Body != s3Pointer || moved[0].Attributes["ExtendedPayloadSize"].StringValue == nil {
		t.Errorf("moved %+v", moved)
	}
}

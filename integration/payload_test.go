//go:build integration

package integration

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
)

func TestAPayloadFromAWSsExtendedClientArrivesWhole(t *testing.T) {
	payload := strings.Join(orders(200_000), "€\n") // 3.5 MB, and no two lines alike
	for _, names := range []string{"current", "legacy"} {
		t.Run(names, func(t *testing.T) {
			bucket, in, moved := "payloads-"+names, newQueue(t, "extended-"+names), newQueue(t, "extended-moved-"+names)
			send := command(t.Context(), clone, filepath.Join(tools, "extended-client/bin/python"), "integration/testdata/send_extended.py", in.url, bucket, names)
			send.Stdin = strings.NewReader(payload)
			mustRun(t, send)

			// A move keeps the pointer, so the payload is still to be had from the next queue.
			c := deployed(t, stock, "Queue="+in.arn, "Target="+moved.arn, "S3PayloadBuckets="+bucket)
			wantDrained(t, c.start(t, localStack, nil).invoke(c.Event)[0], 1)

			bodies := make(chan string, 1)
			hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				if tenant := r.Header.Get("X-Aws-Sqsd-Attr-Tenant"); tenant != "acme" {
					t.Errorf("the attribute arrived as %q", tenant)
				}
				body, _ := io.ReadAll(r.Body)
				bodies <- string(body)
			}))
			defer hook.Close()
			c = deployed(t, stock, "Queue="+moved.arn, "Target="+hook.URL, "S3PayloadBuckets=other,"+bucket)
			wantDrained(t, c.start(t, localStack, nil).invoke(c.Event)[0], 1)
			if t.Failed() {
				return
			}
			if got := <-bodies; got != payload {
				t.Errorf("%d bytes arrived, which are not the %d that were sent", len(got), len(payload))
			}
			moved.wantDepth(0)

			objects, err := s3.NewFromConfig(awsConfig()).ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: &bucket})
			must(t, err)
			if len(objects.Contents) != 1 {
				t.Errorf("the bucket has %d objects, want the payload still there", len(objects.Contents))
			}
		})
	}
}

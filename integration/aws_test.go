//go:build integration

package integration

import (
	"crypto/rand"
	"encoding/xml"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

const region = "us-east-1"

func awsConfig() aws.Config {
	return aws.Config{Region: region, BaseEndpoint: &localStack, Credentials: credentials.NewStaticCredentialsProvider("test", "test", "")}
}

// A queue is one of LocalStack's.
type queue struct {
	t        *testing.T
	client   *sqs.Client
	url, arn string
}

func newQueue(t *testing.T, name string) queue {
	t.Helper()
	in := &sqs.CreateQueueInput{QueueName: &name}
	if strings.HasSuffix(name, ".fifo") {
		in.Attributes = map[string]string{"FifoQueue": "true"}
	}
	out, err := sqs.NewFromConfig(awsConfig()).CreateQueue(t.Context(), in)
	must(t, err)
	return openQueue(t, *out.QueueUrl)
}

func openQueue(t *testing.T, url string) queue {
	t.Helper()
	q := queue{t: t, client: sqs.NewFromConfig(awsConfig()), url: url}
	q.arn = q.attributes()["QueueArn"]
	return q
}

func (q queue) attributes() map[string]string {
	q.t.Helper()
	out, err := q.client.GetQueueAttributes(q.t.Context(), &sqs.GetQueueAttributesInput{QueueUrl: &q.url, AttributeNames: []types.QueueAttributeName{"All"}})
	must(q.t, err)
	return out.Attributes
}

// wantDepth counts hidden messages too. LocalStack's counts are exact.
func (q queue) wantDepth(want int) {
	q.t.Helper()
	attributes := q.attributes()
	waiting, _ := strconv.Atoi(attributes["ApproximateNumberOfMessages"])
	hidden, _ := strconv.Atoi(attributes["ApproximateNumberOfMessagesNotVisible"])
	if waiting+hidden != want {
		q.t.Errorf("%s holds %d waiting and %d hidden messages, want %d in all", q.arn, waiting, hidden, want)
	}
}

// orders returns the bodies {"id": 1} to {"id": n}.
func orders(n int) []string {
	bodies := make([]string, n)
	for i := range bodies {
		bodies[i] = fmt.Sprintf(`{"id": %d}`, i+1)
	}
	return bodies
}

// send deals the bodies out to that many groups; none on a standard queue.
func (q queue) send(groups int, bodies ...string) {
	q.t.Helper()
	for i, body := range bodies {
		in := &sqs.SendMessageInput{QueueUrl: &q.url, MessageBody: &body}
		if groups > 0 {
			in.MessageGroupId, in.MessageDeduplicationId = aws.String(strconv.Itoa(i%groups)), aws.String(rand.Text())
		}
		_, err := q.client.SendMessage(q.t.Context(), in)
		must(q.t, err)
	}
}

// take waits for n messages and deletes them.
func (q queue) take(n int) []types.Message {
	q.t.Helper()
	var taken []types.Message
	for start := time.Now(); len(taken) < n; {
		if time.Since(start) > patience {
			q.t.Fatalf("%s gave %d messages, want %d", q.arn, len(taken), n)
		}
		out, err := q.client.ReceiveMessage(q.t.Context(), &sqs.ReceiveMessageInput{
			QueueUrl: &q.url, MaxNumberOfMessages: 10, WaitTimeSeconds: 5, MessageSystemAttributeNames: []types.MessageSystemAttributeName{"All"},
		})
		must(q.t, err)
		for _, m := range out.Messages {
			_, err := q.client.DeleteMessage(q.t.Context(), &sqs.DeleteMessageInput{QueueUrl: &q.url, ReceiptHandle: m.ReceiptHandle})
			must(q.t, err)
		}
		taken = append(taken, out.Messages...)
	}
	return taken
}

// peek returns every body in the queue, hidden or not, through LocalStack's developer endpoint.
func (q queue) peek() []string {
	q.t.Helper()
	req, err := http.NewRequestWithContext(q.t.Context(), http.MethodGet, localStack+"/_aws/sqs/messages?ShowInvisible=true&QueueUrl="+url.QueryEscape(q.url), nil)
	must(q.t, err)
	resp, err := http.DefaultClient.Do(req)
	must(q.t, err)
	defer resp.Body.Close()
	var listing struct {
		Bodies []string `xml:"ReceiveMessageResult>Message>Body"`
	}
	must(q.t, xml.NewDecoder(resp.Body).Decode(&listing))
	return listing.Bodies
}

// A meter stands before LocalStack, so that requests are counted on the wire
// and not by the poller.
type meter struct {
	url string

	mu    sync.Mutex
	calls calls
}

type calls []call

type call struct {
	action     string
	start, end time.Time
}

func newMeter(t *testing.T) *meter {
	t.Helper()
	upstream, err := url.Parse(localStack)
	must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(upstream)
	m := &meter{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start, answer := time.Now(), *proxy
		answer.ModifyResponse = func(*http.Response) error {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.calls = append(m.calls, call{strings.TrimPrefix(r.Header.Get("X-Amz-Target"), "AmazonSQS."), start, time.Now()})
			return nil
		}
		answer.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

// read returns the calls since the last reading.
func (m *meter) read() calls {
	m.mu.Lock()
	defer m.mu.Unlock()
	read := m.calls
	m.calls = nil
	return read
}

// of keeps the calls of these actions.
func (c calls) of(actions ...string) calls {
	return slices.DeleteFunc(slices.Clone(c), func(c call) bool { return !slices.Contains(actions, c.action) })
}

func (c calls) want(t *testing.T, action string, want int) {
	t.Helper()
	if got := len(c.of(action)); got != want {
		t.Errorf("%d %s calls, want %d", got, action, want)
	}
}

// drainTime is from the first receive to the answer of the last delete.
func (c calls) drainTime() time.Duration {
	deletes := c.of("DeleteMessage", "DeleteMessageBatch")
	return deletes[len(deletes)-1].end.Sub(c.of("ReceiveMessage")[0].start)
}

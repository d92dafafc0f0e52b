package behaviour

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
)

// overHTTP returns a poller whose real SDK clients call handler on loopback.
func (f *fixture) overHTTP(handler http.Handler, route poller.Route) (*poller.Poller, *httptest.Server) {
	server := httptest.NewServer(handler)
	f.Cleanup(server.Close)
	awsCfg := aws.Config{
		Region: "eu-north-1", BaseEndpoint: &server.URL, HTTPClient: server.Client(), RetryMaxAttempts: 5,
		Credentials: credentials.NewStaticCredentialsProvider("test", "test", ""),
	}
	cfg := f.config(route)
	cfg.SQS, cfg.Metrics.CloudWatch = sqs.NewFromConfig(awsCfg), cloudwatch.NewFromConfig(awsCfg)
	return f.build(cfg), server
}

func (f *fixture) run(p *poller.Poller) poller.RouteReport {
	f.Helper()
	report, err := p.Run(f.Context())
	if err != nil {
		f.Fatal(err)
	}
	return report.Routes[0]
}

func TestReportCountsWhatTheSDKPutsOnTheWire(t *testing.T) {
	f := newFixture(t, pollertest.Config{}, standard)
	f.send(numbered("A", 20)...)
	f.fault = func(c pollertest.Call, n int) pollertest.Fault {
		if n == 1 && c.Action != putMetrics {
			return pollertest.Fault{Code: "RequestThrottled", Status: 403}
		}
		return pollertest.Fault{}
	}
	p, _ := f.overHTTP(f.server, poller.Route{MaxMessages: 20})
	equal(f, "requests", f.run(p).Requests, poller.Requests{Receive: 3, Delete: 3, Other: 2})
	equal(f, "on the server", f.asked, map[string]int{describe: 2, receive: 3, deleteBatch: 3, putMetrics: 1})
}

// Lambda freezes a process once it answers, so a request that comes later would
// be lost or would hang into the next tick.
func TestRunAfterAFreezeIsClean(t *testing.T) {
	const freeze = 150 * time.Millisecond // three FIFO lingers
	f := newFixture(t, pollertest.Config{}, fifo)
	var requests atomic.Int64
	p, server := f.overHTTP(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		f.server.ServeHTTP(w, r)
	}), poller.Route{MaxMessages: 10})
	for range 2 {
		f.send(numbered("A", 10)...)
		r := f.run(p)
		atReturn := requests.Load()
		equal(f, "deleted", r.Deleted, 10)
		equal(f, "left in the queue", f.queue.Len(), 0)
		equal(f, "last error", r.LastError, "")
		time.Sleep(freeze)
		equal(f, "requests after the run returned", requests.Load()-atReturn, 0)
		server.CloseClientConnections()
	}
	equal(f, "handled", len(f.handled("")), 20)
	equal(f, "metrics calls", len(f.callsTo(putMetrics)), 2)
}

func TestQueueURLSetsTheRegion(t *testing.T) {
	f := newFixture(t, pollertest.Config{}, standard)
	f.send("A1")
	var scopes sync.Map
	p, _ := f.overHTTP(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scope := strings.Split(r.Header.Get("Authorization"), "/")
		scopes.Store(scope[3], scope[2])
		f.server.ServeHTTP(w, r)
	}), poller.Route{MaxMessages: 1})
	f.run(p)
	for service, want := range map[string]string{"sqs": "us-east-1", "monitoring": "eu-north-1"} {
		if got, _ := scopes.Load(service); got != want {
			t.Errorf("%s was signed for %v, want %s", service, got, want)
		}
	}
}

func TestCloudWatchWithoutCBORGetsOneWarning(t *testing.T) {
	f := newFixture(t, pollertest.Config{}, standard)
	f.send("A1")
	p, _ := f.overHTTP(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Smithy-Protocol") != "" {
			http.Error(w, "<ErrorResponse>unknown operation</ErrorResponse>", http.StatusInternalServerError)
			return
		}
		f.server.ServeHTTP(w, r)
	}), poller.Route{MaxMessages: 1})
	equal(f, "deleted", f.run(p).Deleted, 1)
	equal(f, "warnings", strings.Count(f.logs.String(), `"level":"WARN"`), 1)
}

// Package demo drives the real poller, through the real SDK clients, against
// pollertest on loopback, and reports what the server saw.
package demo

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
)

const latency = 10 * time.Millisecond

// A Scenario is a queue's content.
type Scenario struct {
	Name     string
	Messages int
	// Groups above zero make the queue FIFO, drained one cycle at a time.
	Groups int
}

// A Result is what the server saw of one run.
type Result struct {
	Deletes, BatchDeletes int
	// Left is how many messages are still on the queue.
	Left int
	// InOrder says that each group was handled, and deleted, in the order sent.
	InOrder bool
	// Elapsed is from the run's start to its last delete.
	Elapsed time.Duration
	Metrics []pollertest.Metric
}

// A Comparison is one scenario in both delete modes.
type Comparison struct {
	Scenario
	Single, Batch Result
}

// Run runs each scenario in both modes, one run at a time so that none slows another.
func Run(ctx context.Context) ([]Comparison, error) {
	comparisons := []Comparison{
		{Scenario: Scenario{Name: "standard", Messages: 100}},
		{Scenario: Scenario{Name: "FIFO, 4 groups", Messages: 60, Groups: 4}},
	}
	for i := range comparisons {
		c := &comparisons[i]
		var err error
		if c.Single, err = c.run(ctx, true); err != nil {
			return nil, err
		}
		if c.Batch, err = c.run(ctx, false); err != nil {
			return nil, err
		}
	}
	return comparisons, nil
}

func (s Scenario) run(ctx context.Context, singleDeletes bool) (Result, error) {
	var (
		sent, handled, deleted order
		lastDelete             atomic.Pointer[time.Time]
	)
	server := pollertest.New(pollertest.Config{Latency: latency, Observe: func(call pollertest.Call) {
		if call.Action == "DeleteMessage" || call.Action == "DeleteMessageBatch" {
			lastDelete.Store(new(time.Now()))
			for _, entry := range call.Entries {
				deleted.add(entry.Group, entry.MessageID)
			}
		}
	}})
	queue := s.fill(server, &sent)
	awsCfg, stop, err := serve(ctx, server)
	if err != nil {
		return Result{}, err
	}
	defer stop()

	route := poller.Route{Queue: queue.URL(), SingleDeletes: singleDeletes, Handler: func(_ context.Context, msg poller.Message) error {
		handled.add(msg.Group, msg.ID)
		return nil
	}}
	if s.Groups > 0 {
		route.ParallelCycles = 1
	}
	p, err := poller.New(poller.Config{
		SQS:     sqs.NewFromConfig(awsCfg),
		Routes:  []poller.Route{route},
		Metrics: poller.Metrics{CloudWatch: cloudwatch.NewFromConfig(awsCfg)},
		Logger:  slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return Result{}, err
	}
	start := time.Now()
	lastDelete.Store(&start)
	if _, err := p.Run(ctx); err != nil {
		return Result{}, err
	}
	return Result{
		Deletes:      server.Count("DeleteMessage"),
		BatchDeletes: server.Count("DeleteMessageBatch"),
		Left:         queue.Len(),
		InOrder:      sent.equal(&handled) && sent.equal(&deleted),
		Elapsed:      lastDelete.Load().Sub(start),
		Metrics:      server.Metrics(),
	}, context.Cause(ctx)
}

func (s Scenario) fill(server *pollertest.Server, sent *order) *pollertest.Queue {
	if s.Groups == 0 {
		queue := server.AddQueue(pollertest.QueueConfig{Name: "orders"})
		for i := range s.Messages {
			queue.Send("order " + strconv.Itoa(i))
		}
		return queue
	}
	queue := server.AddQueue(pollertest.QueueConfig{Name: "orders.fifo"})
	for i := range s.Messages {
		group := "customer-" + strconv.Itoa(i%s.Groups)
		sent.add(group, queue.SendGroup(group, "order "+strconv.Itoa(i)))
	}
	return queue
}

// serve puts the server on loopback. The configuration is built by hand, so that
// no variable, profile or proxy of the user's can send a request anywhere else.
func serve(ctx context.Context, server *pollertest.Server) (cfg aws.Config, stop func(), err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return aws.Config{}, nil, fmt.Errorf("listen on loopback: %w", err)
	}
	web := &http.Server{Handler: server}
	var wg sync.WaitGroup
	wg.Go(func() { _ = web.Serve(listener) }) // a failure shows as the clients' errors
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 32}}
	cfg = aws.Config{
		Region:       "us-east-1",
		BaseEndpoint: aws.String("http://" + listener.Addr().String()),
		HTTPClient:   client,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: "demo", SecretAccessKey: "demo"}, nil
		}),
	}
	return cfg, func() {
		client.CloseIdleConnections()
		_ = web.Close()
		wg.Wait()
	}, nil
}

// An order is the sequence of message ids in each group.
type order struct {
	mu     sync.Mutex
	groups map[string][]string
}

func (o *order) add(group, id string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.groups == nil {
		o.groups = map[string][]string{}
	}
	o.groups[group] = append(o.groups[group], id)
}

// equal reports whether other has o's groups in o's order, once o is complete.
func (o *order) equal(other *order) bool {
	other.mu.Lock()
	defer other.mu.Unlock()
	for group, ids := range o.groups {
		if !slices.Equal(ids, other.groups[group]) {
			return false
		}
	}
	return true
}

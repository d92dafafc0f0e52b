// Package peer holds what the Go peers share: settings, SQS client and handler.
package peer

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
)

// idleConnections is enough that no peer ever has to open a connection twice.
const idleConnections = 256

// A Peer is one consumer's settings and clients.
type Peer struct {
	SQS   *sqs.Client
	Queue string
	Slots int

	target string
	client *http.Client
}

// FromFlags declares the common flags and parses the command line.
func FromFlags(ctx context.Context) (*Peer, error) {
	p := &Peer{client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: idleConnections, DisableCompression: true}}}
	flag.StringVar(&p.Queue, "queue", "", "the queue's `URL`")
	flag.StringVar(&p.target, "target", "", "the handler's `URL`; without one, handling takes no time")
	flag.IntVar(&p.Slots, "slots", 10, "most handler calls at once")
	flag.Parse()

	pool := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.MaxIdleConns, t.MaxIdleConnsPerHost = idleConnections, idleConnections
	})
	cfg, err := config.LoadDefaultConfig(ctx, config.WithHTTPClient(pool))
	if err != nil {
		return nil, err
	}
	p.SQS = sqs.NewFromConfig(cfg)
	return p, nil
}

// Handle posts one message's body to the target.
func (p *Peer) Handle(ctx context.Context, body io.Reader) error {
	if p.target == "" {
		return nil
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, p.target, body)
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := p.client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("the handler answered %s", resp.Status)
	}
	return nil
}

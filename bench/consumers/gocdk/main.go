// Command gocdk consumes with gocloud.dev/pubsub, one worker for each slot. It
// runs until it is killed.
package main

import (
	"bytes"
	"context"
	"flag"
	"log"

	"gocloud.dev/pubsub"
	"gocloud.dev/pubsub/awssnssqs"

	"github.com/poller/poller/bench/consumers/peer"
)

func main() {
	// Raw spares it a look for an SNS envelope, which no other consumer takes.
	options := awssnssqs.SubscriptionOptions{Raw: true}
	loops := flag.Int("loops", 0, "most receive calls at once, and most delete calls; 0 is the default")
	ctx := context.Background()
	p, err := peer.FromFlags(ctx)
	if err != nil {
		log.Fatal(err)
	}
	options.ReceiveBatcherOptions.MaxHandlers, options.AckBatcherOptions.MaxHandlers = *loops, *loops
	subscription := awssnssqs.OpenSubscription(ctx, p.SQS, p.Queue, &options)
	failed := make(chan error)
	for range p.Slots {
		go func() { failed <- work(ctx, p, subscription) }()
	}
	log.Fatal(<-failed)
}

func work(ctx context.Context, p *peer.Peer, subscription *pubsub.Subscription) error {
	for {
		m, err := subscription.Receive(ctx)
		if err != nil {
			return err
		}
		if err := p.Handle(ctx, bytes.NewReader(m.Body)); err != nil {
			return err
		}
		m.Ack()
	}
}

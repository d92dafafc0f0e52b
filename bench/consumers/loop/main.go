// Command loop is the bare SDK consumer: receive ten, handle them, delete them
// in one batch. It runs until it is killed.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"golang.org/x/sync/errgroup"

	"github.com/poller/poller/bench/consumers/peer"
)

type consumer struct {
	*peer.Peer
	slots chan struct{} // shared by the loops
}

func main() {
	loops := flag.Int("loops", 1, "loops side by side")
	ctx := context.Background()
	p, err := peer.FromFlags(ctx)
	if err != nil {
		log.Fatal(err)
	}
	c := consumer{p, make(chan struct{}, p.Slots)}
	failed := make(chan error)
	for range *loops {
		go func() {
			for {
				if err := c.cycle(ctx); err != nil {
					failed <- err
				}
			}
		}()
	}
	log.Fatal(<-failed)
}

func (c consumer) cycle(ctx context.Context) error {
	received, err := c.SQS.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{
		QueueUrl: &c.Queue, MaxNumberOfMessages: 10, WaitTimeSeconds: 20,
		MessageAttributeNames:       []string{"All"},
		MessageSystemAttributeNames: []types.MessageSystemAttributeName{types.MessageSystemAttributeNameAll},
	})
	if err != nil || len(received.Messages) == 0 {
		return err
	}
	groups := map[string][]string{}
	entries := make([]types.DeleteMessageBatchRequestEntry, len(received.Messages))
	for i, m := range received.Messages {
		group, ok := m.Attributes["MessageGroupId"]
		if !ok {
			group = *m.MessageId
		}
		groups[group] = append(groups[group], *m.Body)
		entries[i] = types.DeleteMessageBatchRequestEntry{Id: aws.String(strconv.Itoa(i)), ReceiptHandle: m.ReceiptHandle}
	}
	var handlers errgroup.Group
	for _, bodies := range groups {
		handlers.Go(func() error { return c.handleInOrder(ctx, bodies) })
	}
	if err := handlers.Wait(); err != nil {
		return err
	}
	deleted, err := c.SQS.DeleteMessageBatch(ctx, &sqs.DeleteMessageBatchInput{QueueUrl: &c.Queue, Entries: entries})
	if err == nil && len(deleted.Failed) > 0 {
		return fmt.Errorf("%d deletes failed", len(deleted.Failed))
	}
	return err
}

func (c consumer) handleInOrder(ctx context.Context, bodies []string) error {
	c.slots <- struct{}{}
	defer func() { <-c.slots }()
	for _, body := range bodies {
		if err := c.Handle(ctx, strings.NewReader(body)); err != nil {
			return err
		}
	}
	return nil
}

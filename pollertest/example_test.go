package pollertest_test

import (
	"context"
	"fmt"
	"log"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/poller/poller/pollertest"
)

// A server stands in for the SDK's client. This one refuses the first delete,
// so the message's group stays locked.
func Example() {
	ctx := context.Background()
	var srv *pollertest.Server
	srv = pollertest.New(pollertest.Config{
		Intercept: func(c pollertest.Call) pollertest.Fault {
			if c.Action == "DeleteMessage" && srv.Count(c.Action) == 1 {
				return pollertest.Fault{Code: "ThrottlingException"}
			}
			return pollertest.Fault{}
		},
	})
	q := srv.AddQueue(pollertest.QueueConfig{Name: "orders.fifo"})
	q.SendGroup("order-1", "paid")
	q.SendGroup("order-1", "shipped")
	q.SendGroup("order-2", "placed")

	for range 2 {
		out, err := srv.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{QueueUrl: aws.String(q.URL())})
		if err != nil {
			log.Fatal(err)
		}
		m := out.Messages[0]
		_, err = srv.DeleteMessage(ctx, &sqs.DeleteMessageInput{QueueUrl: aws.String(q.URL()), ReceiptHandle: m.ReceiptHandle})
		fmt.Printf("received %s, deleted: %t\n", *m.Body, err == nil)
	}
	for _, m := range q.Messages() {
		fmt.Printf("left %s, hidden: %t\n", m.Body, m.Hidden)
	}
	// Output:
	// received paid, deleted: false
	// received placed, deleted: true
	// left paid, hidden: true
	// left shipped, hidden: false
}

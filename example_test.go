package poller_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
)

func ExampleStart() {
	// The queue and the limits come from POLLER_* environment variables.
	poller.Start(func(_ context.Context, msg poller.Message) error {
		log.Println("shipping", msg.ID)
		return nil
	})
}

func ExampleServe() {
	// As Start, but it stays on the queue until SIGTERM.
	poller.Serve(func(_ context.Context, msg poller.Message) error {
		log.Println("shipping", msg.ID)
		return nil
	})
}

func ExampleNew() {
	server := pollertest.New(pollertest.Config{}) // in production: sqs.NewFromConfig(cfg)
	orders := server.AddQueue(pollertest.QueueConfig{Name: "orders.fifo"})
	for _, step := range []string{"placed", "paid", "shipped"} {
		orders.SendGroup("order-7", step)
	}

	p, err := poller.New(poller.Config{
		SQS: server,
		Routes: []poller.Route{{Queue: "orders.fifo", Handler: func(_ context.Context, msg poller.Message) error {
			fmt.Println(msg.Group, msg.Body)
			return nil
		}}},
	})
	if err != nil {
		log.Fatal(err)
	}
	report, err := p.Run(context.Background()) // on Lambda: lambda.Start(p.Invoke)
	if err != nil {
		log.Fatal(err)
	}
	r := report.Routes[0]
	fmt.Println(r.Deleted, "deleted in", r.Requests.Delete, "request")
	// Output:
	// order-7 placed
	// order-7 paid
	// order-7 shipped
	// 3 deleted in 1 request
}

func ExampleJSON() {
	type order struct{ Item string }
	ship := poller.JSON(func(_ context.Context, o order, _ poller.Message) error {
		fmt.Println("shipping", o.Item)
		return nil
	})

	fmt.Println(ship(context.Background(), poller.Message{Body: `{"item": "kettle"}`}))
	fmt.Println(ship(context.Background(), poller.Message{Body: `<order/>`}))
	// Output:
	// shipping kettle
	// <nil>
	// decode body as poller_test.order: invalid JSON at byte 1
}

func ExampleFailures() {
	server := pollertest.New(pollertest.Config{})
	dead := server.AddQueue(pollertest.QueueConfig{Name: "dead"})
	rows := server.AddQueue(pollertest.QueueConfig{Name: "rows", DeadLetter: dead, MaxReceiveCount: 5})
	for _, body := range []string{"good", "locked", "malformed"} {
		rows.Send(body)
	}

	insert := func(_ context.Context, msgs []poller.Message) error {
		failures := poller.Failures{}
		for _, msg := range msgs {
			switch msg.Body {
			case "locked":
				failures[msg.ID] = errors.New("the row is in use")
			case "malformed":
				failures[msg.ID] = poller.Permanent(errors.New("no such column"))
			}
		}
		return failures.Err()
	}
	p, err := poller.New(poller.Config{SQS: server, Routes: []poller.Route{{Queue: "rows", BatchHandler: insert, MaxMessages: 3}}})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := p.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
	fmt.Println("backing off:", rows.Messages()[0].Body)
	fmt.Println("rejected:", dead.Messages()[0].Body)
	// Output:
	// backing off: locked
	// rejected: malformed
}

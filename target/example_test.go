package target_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
	"github.com/poller/poller/target"
)

func ExampleHTTP() {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Println(r.Method, r.Header.Get("X-Aws-Sqsd-Queue"), r.Header.Get("X-Tenant"), string(body))
	}))
	defer server.Close()
	sqs := pollertest.New(pollertest.Config{})
	sqs.AddQueue(pollertest.QueueConfig{Name: "orders"}).Send(`{"order":7}`)

	hook, err := target.NewHTTP(target.HTTPConfig{URL: server.URL, Headers: map[string]string{"X-Tenant": "shop"}})
	if err != nil {
		panic(err)
	}
	p, err := poller.New(poller.Config{SQS: sqs, Routes: []poller.Route{{Queue: "orders", Handler: hook.Handle}}})
	if err != nil {
		panic(err)
	}
	if _, err := p.Run(context.Background()); err != nil {
		panic(err)
	}
	// Output: POST orders shop {"order":7}
}

func ExampleLambda() {
	// This stands in for lambda.NewFromConfig(cfg) and the function behind it.
	client := function(func(event events.SQSEvent) events.SQSEventResponse {
		last := event.Records[len(event.Records)-1]
		return events.SQSEventResponse{BatchItemFailures: []events.SQSBatchItemFailure{{ItemIdentifier: last.MessageId}}}
	})

	ship, err := target.NewLambda(target.LambdaConfig{Client: client, Function: "ship"})
	if err != nil {
		panic(err)
	}
	fmt.Println(ship.Handle(context.Background(), []poller.Message{{ID: "1", Body: "good"}, {ID: "2", Body: "bad"}}))
	// Output: messages failed: [2]
}

// A paced redrive of a dead-letter queue.
func ExampleQueue() {
	sqs := pollertest.New(pollertest.Config{})
	orders := sqs.AddQueue(pollertest.QueueConfig{Name: "orders"})
	sqs.AddQueue(pollertest.QueueConfig{Name: "orders-dead"}).Send("order 7")

	redrive, err := target.NewQueue(target.QueueConfig{SQS: sqs, Queue: "orders"})
	if err != nil {
		panic(err)
	}
	p, err := poller.New(poller.Config{SQS: sqs, Routes: []poller.Route{{
		Queue: "orders-dead", BatchHandler: redrive.Handle, Ready: redrive.Ready,
		RateLimit: poller.Rate{Messages: 100, Per: time.Second},
	}}})
	if err != nil {
		panic(err)
	}
	if _, err := p.Run(context.Background()); err != nil {
		panic(err)
	}
	moved := orders.Messages()[0]
	fmt.Println(moved.Body, "moves:", *moved.Attributes["PollerMoves"].StringValue)
	// Output: order 7 moves: 1
}

func ExamplePrint() {
	handle := target.Print(os.Stdout)
	if err := handle(context.Background(), poller.Message{ID: "1", Queue: "orders", ReceiveCount: 1, Body: `{"order":7}`}); err != nil {
		panic(err)
	}
	// Output: {"id":"1","queue":"orders","receiveCount":1,"body":"{\"order\":7}"}
}

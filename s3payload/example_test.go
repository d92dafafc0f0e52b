package s3payload_test

import (
	"context"
	"fmt"
	"log"

	"github.com/poller/poller"
	"github.com/poller/poller/s3payload"
)

func Example() {
	// In a program, s3.NewFromConfig(cfg).
	client := &bucket{objects: map[string]string{"7f3a": `{"order": 7}`}}

	payloads, err := s3payload.New(s3payload.Config{S3: client, Buckets: []string{"payloads"}})
	if err != nil {
		log.Fatal(err)
	}
	route := poller.Route{Queue: "orders", Handler: payloads.Handler(func(_ context.Context, msg poller.Message) error {
		fmt.Println(msg.Body)
		return nil
	})}

	if err := route.Handler(context.Background(), pointer("7f3a", 12)); err != nil {
		log.Fatal(err)
	}
	// Output: {"order": 7}
}

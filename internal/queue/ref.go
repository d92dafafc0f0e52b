package queue

import (
	"cmp"

	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/poller/poller/internal/settings"
)

// InRegion aims a call at the queue's region, if ref gives one. The SDK never
// takes it from a queue's URL.
func InRegion(ref settings.QueueRef) func(*sqs.Options) {
	return func(o *sqs.Options) { o.Region = cmp.Or(ref.Region, o.Region) }
}

// URLRequest asks for the URL of the queue that ref names.
func URLRequest(ref settings.QueueRef) *sqs.GetQueueUrlInput {
	in := &sqs.GetQueueUrlInput{QueueName: &ref.Name}
	if ref.Account != "" {
		in.QueueOwnerAWSAccountId = &ref.Account
	}
	return in
}

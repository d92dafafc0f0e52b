// Command sqshandler is a function written for Lambda's own SQS trigger. It
// knows nothing of the poller.
package main

import (
	"context"
	"fmt"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"
)

func handle(_ context.Context, event events.SQSEvent) (events.SQSEventResponse, error) {
	var response events.SQSEventResponse
	for _, record := range event.Records {
		fmt.Printf("%s record of %d bytes from %s\n", record.EventSource, len(record.Body), record.EventSourceARN)
		if record.Body == "poison" {
			response.BatchItemFailures = append(response.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: record.MessageId})
		}
	}
	return response, nil
}

func main() { lambda.Start(handle) }

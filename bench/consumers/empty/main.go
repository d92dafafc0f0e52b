// Command empty is the baseline for a cold start: a Lambda function that has the
// poller's SDK clients and makes one receive.
package main

import (
	"context"
	"log"
	"os"

	runtime "github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
)

func main() {
	cfg, err := config.LoadDefaultConfig(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	queues, metrics := sqs.NewFromConfig(cfg), cloudwatch.NewFromConfig(cfg)
	runtime.Start(func(ctx context.Context) error {
		out, err := queues.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{QueueUrl: aws.String(os.Getenv("POLLER_QUEUE")), WaitTimeSeconds: 1})
		if err != nil || len(out.Messages) == 0 {
			return err
		}
		// The queue is empty, so this never runs. It keeps the linker from dropping the clients.
		if _, err := lambda.NewFromConfig(cfg).Invoke(ctx, &lambda.InvokeInput{}); err != nil {
			return err
		}
		_, err = metrics.PutMetricData(ctx, &cloudwatch.PutMetricDataInput{})
		return err
	})
}

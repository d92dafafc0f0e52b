package behaviour

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
)

func TestCallsThatBarelyFitARunUseEverySlot(t *testing.T) {
	inBubble(t, standard, func(f *fixture) {
		f.send(numbered("A", 400)...)
		p := f.poller(poller.Route{Handler: takes(53 * time.Second)})
		done := 0
		for range 30 {
			done += f.tick(p, 55*time.Second).Succeeded
		}
		equal(f, "done in 30 ticks", done, 300)
	})
}

func TestFIFOScalesOutUnderARateLimit(t *testing.T) {
	done := map[string]int{}
	for _, queue := range []pollertest.QueueConfig{standard, fifo} {
		inBubble(t, queue, func(f *fixture) {
			for i := range 40_000 {
				f.queue.SendGroup(fmt.Sprint(i%200), "work")
			}
			fn := &function{fixture: f, invocations: 20, timeout: runLength, route: poller.Route{RateLimit: per(50, time.Second), Handler: takes(time.Second)}}
			for range 3 {
				fn.runTick()
			}
			done[queue.Name] = len(f.starts)
		})
	}
	between(t, "done on the standard queue", done[standard.Name], 7000, 3*54*50)
	measured(t, "done on FIFO", done[fifo.Name], done[standard.Name]*9/10, 3*54*50)
}

func TestCancellingDoesNotWaitOutAHungCopy(t *testing.T) {
	inBubble(t, redriveAfter(3, standard), func(f *fixture) {
		f.send("A1")
		f.failFirst(100, "SendMessageBatch", pollertest.Fault{Hang: true})
		ctx, cancel := context.WithCancel(f.Context())
		time.AfterFunc(time.Second, cancel)
		began := time.Now()
		_, err := f.poller(poller.Route{Handler: failing(poller.Permanent(errBoom), "A1")}).Run(ctx)
		equal(f, "error", err, nil)
		// The usual bound is a poll's wait, and five seconds to settle.
		between(f, "time after the cancellation", time.Since(began)-time.Second, 0, 6*time.Second+latency)
		equal(f, "left", f.queue.Len(), 1)
	})
}

func TestDeleteOfALongFIFOCycleIsRetried(t *testing.T) {
	inBubble(t, fifo, func(f *fixture) {
		f.send(numbered("A", 10)...)
		f.failFirst(1, deleteBatch, pollertest.Fault{Status: 500})
		report, err := f.poller(poller.Route{Handler: takes(40 * time.Second)}).Run(f.Context())
		equal(f, "error", err, nil)
		equal(f, "calls, and failed deletes", []int{len(f.starts), report.Routes[0].DeleteFailed}, []int{10, 0})
	})
}

func TestAttributesOutsideAnSNSEnvelopeAreKept(t *testing.T) {
	const envelope = `{"Type": "Notification", "TopicArn": "arn:aws:sns:us-east-1:123456789012:t", "Message": "m",
		"MessageAttributes": {"both": {"Type": "String", "Value": "inner"}}}`
	inBubble(t, standard, func(f *fixture) {
		outer := types.MessageAttributeValue{DataType: aws.String("String"), StringValue: aws.String("outer")}
		_, err := f.server.SendMessage(f.Context(), &sqs.SendMessageInput{
			QueueUrl: aws.String(f.queue.URL()), MessageBody: aws.String(envelope),
			MessageAttributes: map[string]types.MessageAttributeValue{"ErrorCode": outer, "both": outer},
		})
		equal(f, "error", err, nil)
		got := map[string]string{}
		f.drain(poller.Route{UnwrapSNS: true, Handler: func(_ context.Context, m poller.Message) error {
			for name, value := range m.Attributes {
				got[name] = *value.StringValue
			}
			return nil
		}})
		equal(f, "attributes", got, map[string]string{"ErrorCode": "outer", "both": "inner"})
	})
}

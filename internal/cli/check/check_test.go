package check

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/google/go-cmp/cmp"

	"github.com/poller/poller/internal/queue"
	"github.com/poller/poller/internal/settings"
	"github.com/poller/poller/pollertest"
)

func TestInspectCountsAQueueAndItsDeadLetters(t *testing.T) {
	server := pollertest.New(pollertest.Config{})
	dead := server.AddQueue(pollertest.QueueConfig{Name: "dead", Retention: 14 * day})
	orders := server.AddQueue(pollertest.QueueConfig{Name: "orders", Retention: day, DeadLetter: dead, MaxReceiveCount: 7})
	dead.Send("x")
	for range 5 {
		orders.Send("x")
	}
	if _, err := server.ReceiveMessage(t.Context(), &sqs.ReceiveMessageInput{QueueUrl: aws.String(orders.URL()), MaxNumberOfMessages: 2}); err != nil {
		t.Fatal(err)
	}
	want := Queue{
		Name: "orders", Waiting: 3, InFlight: 2, RetentionSeconds: 86400, MaxReceiveCount: 7,
		DeadLetter: &Queue{Name: "dead", Waiting: 1, RetentionSeconds: 14 * 86400},
		url:        orders.URL(), region: "us-east-1", deadLetterARN: dead.ARN(),
	}
	for _, text := range []string{orders.Name(), orders.URL(), orders.ARN()} {
		ref, _ := settings.ParseQueue(text)
		if diff := cmp.Diff(want, Inspect(t.Context(), server, ref), cmp.AllowUnexported(Queue{})); diff != "" {
			t.Errorf("%s: %s", text, diff)
		}
	}
}

func TestInspectNamesTheDeniedAction(t *testing.T) {
	server := pollertest.New(pollertest.Config{Intercept: func(call pollertest.Call) pollertest.Fault {
		if call.Action == "GetQueueAttributes" {
			return pollertest.Fault{Code: "AccessDenied"}
		}
		return pollertest.Fault{}
	}})
	server.AddQueue(pollertest.QueueConfig{Name: "orders"})
	for name, want := range map[string]string{"orders": "sqs:GetQueueAttributes on queue orders: permission denied", "other": "sqs:GetQueueUrl on queue other: the queue does not exist"} {
		if got := Inspect(t.Context(), server, settings.QueueRef{Name: name}); !strings.HasPrefix(got.Error, want) {
			t.Errorf("%s: got %q, want %q", name, got.Error, want)
		}
	}
}

type regionSpy struct {
	queue.Client
	region string
}

func (s *regionSpy) GetQueueAttributes(ctx context.Context, in *sqs.GetQueueAttributesInput, opts ...func(*sqs.Options)) (*sqs.GetQueueAttributesOutput, error) {
	options := sqs.Options{Region: "us-east-1"}
	for _, apply := range opts {
		apply(&options)
	}
	s.region = options.Region
	return s.Client.GetQueueAttributes(ctx, in)
}

func TestQueueIsAskedInItsOwnRegion(t *testing.T) {
	spy := &regionSpy{Client: pollertest.New(pollertest.Config{})}
	ref, _ := settings.ParseQueue("https://sqs.eu-west-1.amazonaws.com/123456789012/orders")
	if Depth(t.Context(), spy, ref); spy.region != "eu-west-1" {
		t.Errorf("asked in %q", spy.region)
	}
}

func TestWarnsOfWhatLooksUnwise(t *testing.T) {
	nightly, _ := settings.ParseHours("01:00-02:00 UTC")
	aMinute := settings.Rate{Messages: 1, Per: time.Minute}
	for _, c := range []struct {
		name   string
		change func(*Queue, *Limits)
		want   string
	}{
		{"a sound queue", func(*Queue, *Limits) {}, ""},
		{"no dead-letter queue", func(q *Queue, _ *Limits) { q.DeadLetter, q.MaxReceiveCount = nil, 0 }, "is retried until it expires after 1d"},
		{"none on FIFO", func(q *Queue, _ *Limits) { q.DeadLetter, q.MaxReceiveCount, q.fifo = nil, 0, true }, "blocks its group"},
		{"a deleted dead-letter queue", func(q *Queue, _ *Limits) { q.DeadLetter = &Queue{Error: "gone", missing: true} }, "was not found"},
		{"dead letters that expire", func(q *Queue, _ *Limits) { q.DeadLetter.RetentionSeconds = 3600 }, "retention (1h) is no longer"},
		{"a low redrive count", func(q *Queue, _ *Limits) { q.MaxReceiveCount = 4 }, "maxReceiveCount is only 4"},
		{"a backlog that just fits", func(q *Queue, l *Limits) { q.Waiting, l.Rate = 1440, aMinute }, ""},
		{"a backlog too big for the rate", func(q *Queue, l *Limits) { q.Waiting, l.Rate = 1441, aMinute }, "at most 1440 messages"},
		{"or for the hours", func(_ *Queue, l *Limits) { l.Rate, l.Hours = aMinute, nightly }, "at most 60 messages"},
		{"or for short runs", func(_ *Queue, l *Limits) { l.Rate, l.MaxDuration = aMinute, 30*time.Second }, "at most 720 messages"},
		{"or for small runs", func(_ *Queue, l *Limits) { l.MaxMessages, l.Interval = 2, time.Hour }, "at most 48 messages"},
		{"a pause beyond the retention", func(q *Queue, l *Limits) { q.Waiting, q.RetentionSeconds, l.Hours = 0, 7200, nightly }, "can wait 23h for the next run"},
	} {
		t.Run(c.name, func(t *testing.T) {
			q := Queue{Waiting: 1000, RetentionSeconds: 86400, MaxReceiveCount: 5, DeadLetter: &Queue{RetentionSeconds: 14 * 86400}}
			limits := Limits{Interval: time.Minute}
			c.change(&q, &limits)
			got := Warnings(q, limits, time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC))
			if len(got) != min(len(c.want), 1) || c.want != "" && !strings.Contains(got[0], c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestDeadLetterQueueIsNotToldToHaveOne(t *testing.T) {
	server := pollertest.New(pollertest.Config{})
	dead := server.AddQueue(pollertest.QueueConfig{Name: "dead"})
	server.AddQueue(pollertest.QueueConfig{Name: "orders", DeadLetter: dead, MaxReceiveCount: 5})
	server.AddQueue(pollertest.QueueConfig{Name: "lone"})
	for _, c := range []struct {
		client     queue.Client
		name, want string
	}{
		{server, "dead", ""},
		{server, "lone", "no dead-letter queue: a message that always fails is retried until it expires after 4d"},
		{struct{ queue.Client }{server}, "dead", "(ignore this if it is a dead-letter queue itself: sqs:ListDeadLetterSourceQueues would tell)"},
	} {
		q := Inspect(t.Context(), c.client, settings.QueueRef{Name: c.name})
		got := strings.Join(Warnings(q, Limits{Interval: time.Minute}, time.Now()), "\n")
		if !strings.HasSuffix(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestWarnsOfTooFewDescriptorsForTheConcurrency(t *testing.T) {
	if got := fileWarnings(800, 1024); got != nil {
		t.Errorf("800 calls: %q", got)
	}
	if got := fileWarnings(2000, 1024); len(got) != 1 || !strings.Contains(got[0], "may open 1024 files") || !strings.Contains(got[0], "ulimit -n 2464") {
		t.Errorf("2000 calls: %q", got)
	}
}

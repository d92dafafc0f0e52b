package pollertest_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/poller/poller/pollertest"
)

func TestOnlyOrdinaryFIFOQueuesAreThrottled(t *testing.T) {
	for queue, want := range map[pollertest.QueueConfig][]int{
		fifo:     {300, 0, 300},
		standard: {400, 400, 400},
		{Name: "fast.fifo", HighThroughput: true}: {400, 400, 400},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := setUp(t, pollertest.Config{}, queue).send("a")
			accepted := make([]int, 3) // at 0 s, 0.5 s and 1 s
			for i := range accepted {
				for range 400 {
					out, err := f.ReceiveMessage(t.Context(), f.request(1, 0))
					if err != nil {
						check(t, "code", code(err), "ThrottlingException")
						continue
					}
					accepted[i]++
					if len(out.Messages) > 0 {
						f.delete(out.Messages...) // another action, with a limit of its own
					}
				}
				time.Sleep(500 * time.Millisecond)
			}
			check(t, queue.Name, accepted, want)
			check(t, "requests", f.Count("ReceiveMessage"), 1200)
		})
	}
}

func TestInFlightLimit(t *testing.T) {
	for name, shortPoll := range map[string]string{"orders": "OverLimit", "orders.fifo": "<nil>"} {
		synctest.Test(t, func(t *testing.T) {
			f := setUp(t, pollertest.Config{}, pollertest.QueueConfig{Name: name, InFlightLimit: 2}).send("a", "b", "c")
			held := f.receive(10, 0)
			check(t, "held", bodies(held), []string{"a", "b"})
			_, err := f.ReceiveMessage(t.Context(), f.request(1, 0))
			check(t, "short poll", code(err), shortPoll)
			check(t, "long poll", bodies(f.receive(1, 1)), nil)
			poll := f.startPoll(20)
			f.delete(held[0])
			check(t, "after a delete", <-poll, polled{[]string{"c"}, 0})
		})
	}
}

func TestDeepGroupHidesOthersPastTheLookAhead(t *testing.T) {
	f := setUp(t, pollertest.Config{}, fifo)
	for range 120_000 {
		f.send("a")
	}
	held := f.send("b").receive(1, 0)
	check(t, "past the look-ahead", bodies(f.receive(10, 0)), nil)
	f.delete(held...)
	f.receive(1, 0)
	check(t, "within it", bodies(f.receive(10, 0)), []string{"b"})
}

func TestRetentionDropsAHeldHeadAndFreesItsGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := setUp(t, pollertest.Config{}, pollertest.QueueConfig{Name: "orders.fifo", Retention: time.Minute}).send("a1")
		time.Sleep(50 * time.Second)
		head := f.send("a2").receive(1, 0)[0]
		check(t, "poll", <-f.startPoll(20), polled{[]string{"a2"}, 10 * time.Second})
		check(t, "change", code(f.change(head, 5)), "InvalidParameterValue")
	})
}

func TestOnlyFIFORestartsTheAgeOfADeadLetter(t *testing.T) {
	for suffix, want := range map[string]int{"": 0, ".fifo": 1} {
		synctest.Test(t, func(t *testing.T) {
			srv := pollertest.New(pollertest.Config{})
			dead := srv.AddQueue(pollertest.QueueConfig{Name: "dead" + suffix, Retention: time.Minute})
			q := srv.AddQueue(pollertest.QueueConfig{Name: "orders" + suffix, DeadLetter: dead, MaxReceiveCount: 1})
			f := fixture{Server: srv, t: t, q: q, url: aws.String(q.URL())}
			f.send("a").receive(1, 0)
			time.Sleep(40 * time.Second)
			f.receive(1, 0)
			check(t, "dead letters at 40 s", dead.Len(), 1)
			time.Sleep(40 * time.Second)
			check(t, "dead letters at 80 s", dead.Len(), want)
		})
	}
}

func TestDeduplicationAndAttemptIDsLastFiveMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := setUp(t, pollertest.Config{}, pollertest.QueueConfig{Name: "orders.fifo", VisibilityTimeout: time.Hour})
		in := f.request(10, 0)
		in.ReceiveRequestAttemptId = aws.String("attempt")
		var lengths, received []int
		for _, pause := range []time.Duration{0, 299 * time.Second, time.Second} {
			time.Sleep(pause)
			_, err := f.SendMessage(t.Context(), &sqs.SendMessageInput{QueueUrl: f.url, MessageBody: aws.String("a"), MessageGroupId: aws.String("a"), MessageDeduplicationId: aws.String("same")})
			must(t, err)
			lengths, received = append(lengths, f.q.Len()), append(received, len(f.receiveWith(in)))
		}
		check(t, "queue lengths", lengths, []int{1, 1, 2})
		check(t, "received", received, []int{1, 1, 0})
	})
}

func TestHandleExpiresAfterTwelveHoursAndIsQuoted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := setUp(t, pollertest.Config{}, standard).send("a")
		held := f.receive(1, 0)[0]
		check(t, "change to 12 h", code(f.change(held, 43_200)), "InvalidParameterValue")
		time.Sleep(12*time.Hour + time.Second)
		_, err := f.DeleteMessage(t.Context(), &sqs.DeleteMessageInput{QueueUrl: f.url, ReceiptHandle: held.ReceiptHandle})
		if err == nil || !strings.Contains(err.Error(), *held.ReceiptHandle) {
			t.Errorf("got %v, want an error that quotes the handle", err)
		}
	})
}

func TestMistakesInSetUpPanicWithTheirCause(t *testing.T) {
	f := setUp(t, pollertest.Config{}, fifo)
	add := func(config pollertest.QueueConfig) func() { return func() { f.AddQueue(config) } }
	for cause, mistake := range map[string]func(){
		"QueueName":              add(pollertest.QueueConfig{Name: "a b"}),
		"exists already":         add(fifo),
		"VisibilityTimeout":      add(pollertest.QueueConfig{Name: "q", VisibilityTimeout: 1500 * time.Millisecond}),
		"DelaySeconds":           add(pollertest.QueueConfig{Name: "q", Delay: time.Hour}),
		"MessageRetentionPeriod": add(pollertest.QueueConfig{Name: "q", Retention: time.Second}),
		"InFlightLimit":          add(pollertest.QueueConfig{Name: "q", InFlightLimit: -1}),
		"DeduplicationScope":     add(pollertest.QueueConfig{Name: "q", HighThroughput: true}),
		"does not exist":         add(pollertest.QueueConfig{Name: "q", MaxReceiveCount: 1}),
		"from 1 to 1000":         add(pollertest.QueueConfig{Name: "q.fifo", DeadLetter: f.q}),
		"same type":              add(pollertest.QueueConfig{Name: "q", DeadLetter: f.q, MaxReceiveCount: 1}),
		"MessageGroupId":         func() { f.q.Send("a") },
		"MessageBody":            func() { f.q.SendGroup("a", "") },
	} {
		t.Run(cause, func(t *testing.T) {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, cause) {
					t.Errorf("panic: %s", got)
				}
			}()
			mistake()
		})
	}
}

// BenchmarkCycle holds the depth steady, to show that it barely affects the cost.
func BenchmarkCycle(b *testing.B) {
	for _, depth := range []int{1000, 100_000} {
		b.Run(fmt.Sprint("depth=", depth), func(b *testing.B) {
			f := setUp(b, pollertest.Config{}, pollertest.QueueConfig{Name: "orders.fifo", HighThroughput: true})
			sent := 0
			fill := func(n int) {
				for range n {
					f.q.SendGroup(strconv.Itoa(sent%(depth/4)), "body")
					sent++
				}
			}
			fill(depth)
			for b.Loop() {
				f.delete(f.receive(10, 0)...)
				fill(10)
			}
		})
	}
}

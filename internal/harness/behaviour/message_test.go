package behaviour

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/poller/poller"
)

func (f *fixture) deliveryOf(body string, route poller.Route) (got poller.Message) {
	f.queue.SendGroup("A", body)
	route.Handler = func(_ context.Context, m poller.Message) error {
		got = m
		return nil
	}
	time.Sleep(time.Minute)
	f.drain(route)
	return got
}

func TestMessageSaysWhereAndWhenItCameFrom(t *testing.T) {
	inBubble(t, fifo, func(f *fixture) {
		sent := time.Now()
		m := f.deliveryOf("hello", poller.Route{})
		equal(f, "message", []string{m.Body, m.Group, m.Queue, m.QueueARN}, []string{"hello", "A", "jobs.fifo", f.queue.ARN()})
		equal(f, "receive count", m.ReceiveCount, 1)
		equal(f, "sent", m.SentAt, sent)
		equal(f, "first received", m.FirstReceivedAt, sent.Add(time.Minute+latency*3/2))
	})
}

func TestSNSEnvelopeIsUnwrappedOnRequest(t *testing.T) {
	const envelope = `{"Type": "Notification", "TopicArn": "arn:aws:sns:us-east-1:123456789012:t", "Message": "{\"n\": 1}",
		"MessageAttributes": {"size": {"Type": "Number", "Value": "3"}, "blob": {"Type": "Binary", "Value": "aGk="}}}`
	inBubble(t, standard, func(f *fixture) {
		equal(f, "by default", f.deliveryOf(envelope, poller.Route{}).Body, envelope)
		equal(f, "another body", f.deliveryOf(`{"Message": "x"}`, poller.Route{UnwrapSNS: true}).Body, `{"Message": "x"}`)
		m := f.deliveryOf(envelope, poller.Route{UnwrapSNS: true})
		equal(f, "unwrapped", []string{m.Body, *m.Attributes["size"].StringValue, string(m.Attributes["blob"].BinaryValue)}, []string{`{"n": 1}`, "3", "hi"})
	})
}

func TestJSONHandlerRejectsABadBodyWithoutQuotingIt(t *testing.T) {
	type order struct {
		Count int8
		At    time.Time
	}
	inBubble(t, redriveAfter(5, standard), func(f *fixture) {
		f.send(`{"count": 2}`, `{"count": 4111}`, `{"at": "4111"}`, `4111 x`)
		var got order
		r := f.drain(poller.Route{Handler: poller.JSON(func(_ context.Context, o order, _ poller.Message) error {
			got = o
			return nil
		})})
		equal(f, "decoded", got, order{Count: 2})
		equal(f, "rejected", r.Rejected, 3)
		errorHas(f, errors.New(f.logs.String()), "does not fit the type int8", "invalid JSON at byte")
		equal(f, "quotes a value", strings.Contains(f.logs.String(), " 4111") || strings.Contains(f.logs.String(), `"4111`), false)
	})
}

package poller_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
)

const (
	refunds   = `{"body": {"type": ["refund"]}}`
	sales     = `{"body": {"type": ["sale"]}}`
	ordersARN = "arn:aws:sqs:us-east-1:123456789012:orders"
	ordersURL = "https://sqs.us-east-1.amazonaws.com/123456789012/orders"
)

func openBoth(client poller.SQSClient, a, b poller.Route) error {
	a.Name, a.Handler, b.Name, b.Handler = "a", commit, "b", commit
	_, err := poller.New(poller.Config{SQS: client, Routes: []poller.Route{a, b}})
	return err
}

func TestRouteMayNotTurnAwayWhatAnotherOnItsQueueWouldTake(t *testing.T) {
	deleting := func(filter string) poller.Route { return poller.Route{Filter: filter, Unmatched: "delete"} }
	for name, c := range map[string]struct {
		a, b poller.Route
		want string // blank if they may share the queue
	}{
		"different filters":        {deleting(refunds), deleting(sales), `their filters differ, so "a" would delete messages that "b" wants`},
		"the first has no filter":  {poller.Route{}, deleting(sales), `only "b" has a filter, so "b" would delete messages that "a" wants`},
		"the second has no filter": {poller.Route{Filter: refunds, Unmatched: "reject"}, poller.Route{}, `only "a" has a filter, so "a" would reject messages that "b" wants`},
		"one unwraps":              {deleting(refunds), poller.Route{Filter: refunds, Unmatched: "delete", UnwrapSNS: true}, "only one unwraps SNS"},
		"no filters":               {poller.Route{}, poller.Route{UnwrapSNS: true, Unmatched: "delete"}, ""},
		"the same filter":          {deleting(refunds), deleting("\n" + strings.ReplaceAll(refunds, " ", "")), ""},
		"neither takes the rest":   {deleting(refunds), poller.Route{Filter: refunds, Unmatched: "reject"}, ""},
	} {
		c.a.Queue, c.b.Queue = "orders", "orders"
		err := openBoth(pollertest.New(pollertest.Config{}), c.a, c.b)
		if (err == nil) != (c.want == "") {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
		for _, want := range []string{`routes "a" and "b" share the queue orders`, c.want, "give each its own queue"} {
			if err != nil && !strings.Contains(err.Error(), want) {
				t.Errorf("%s: %q lacks %q", name, err, want)
			}
		}
	}
}

func TestSharedQueueIsKnownHoweverItIsSpelled(t *testing.T) {
	const abroad, theirs = "arn:aws:sqs:eu-west-1:123456789012:orders", "arn:aws:sqs:us-east-1:210987654321:orders"
	for _, c := range []struct {
		a, b, clientRegion string
		shared             bool
	}{
		{"orders", " orders ", "", true},
		{"orders", ordersARN, "us-east-1", true},
		{"orders", ordersURL + "/", "us-east-1", true},
		{ordersARN, ordersURL, "eu-west-1", true},
		{ordersARN, "https://queue.amazonaws.com/123456789012/orders", "", true},
		{"orders", abroad, "", true},
		{"orders", theirs, "us-east-1", true},
		// An emulator's words for a region and an account tell nothing.
		{"orders", "arn:aws:sqs:elasticmq:000000000000:orders", "us-east-1", true},
		{ordersARN, "http://127.0.0.1:9324/queue/orders", "us-east-1", true},

		{"orders", "Orders", "", false},
		{"orders", "orders.fifo", "", false},
		{"orders", abroad, "us-east-1", false},
		{ordersURL, abroad, "", false},
		{ordersURL, theirs, "", false},
	} {
		a, b := poller.Route{Queue: c.a, Filter: refunds, Unmatched: "delete"}, poller.Route{Queue: c.b}
		client := sqs.New(sqs.Options{Region: c.clientRegion})
		for _, err := range []error{openBoth(client, a, b), openBoth(client, b, a)} {
			if (err != nil) != c.shared {
				t.Errorf("%s and %s, from %q: got %v", c.a, c.b, c.clientRegion, err)
			}
		}
	}
}

func TestKeySettingsThatDoNotFitAreRefused(t *testing.T) {
	byID := func(m poller.Message) string { return m.ID }
	for want, route := range map[string]poller.Route{
		"must name a field of the message": {Key: "tenant", Handler: commit},
		"the nearest is {body.tenant}":     {Key: "{bdy.tenant}", Handler: commit},
		"only one of Key":                  {Key: "{body.tenant}", KeyFunc: byID, Handler: commit},
		"needs a key":                      {KeyConcurrency: 2, Handler: commit},
		"a batch would mix keys":           {KeyFunc: byID, BatchHandler: func(context.Context, []poller.Message) error { return nil }},
	} {
		route.Queue = "orders"
		_, err := poller.New(poller.Config{SQS: pollertest.New(pollertest.Config{}), Routes: []poller.Route{route}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestKeyThatIsTooLongOrPanicsIsBlank(t *testing.T) {
	server := pollertest.New(pollertest.Config{})
	queue := server.AddQueue(pollertest.QueueConfig{Name: "orders"})
	for _, body := range []string{"a", "panic", strings.Repeat("b", 257)} {
		queue.Send(body)
	}
	keys := make(chan string, 3)
	p, err := poller.New(poller.Config{SQS: server, Logger: slog.New(slog.DiscardHandler), Routes: []poller.Route{{
		Queue: "orders", Concurrency: 1, MaxMessages: 3,
		KeyFunc: func(m poller.Message) string {
			if m.Body == "panic" {
				panic("no key")
			}
			return m.Body
		},
		Handler: func(_ context.Context, m poller.Message) error {
			keys <- m.Key
			return nil
		},
	}}})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := p.Run(t.Context()); err != nil || len(keys) != 3 {
		t.Fatalf("%d messages were handled: %v", len(keys), err)
	}
	equal(t, "keys", [3]string{<-keys, <-keys, <-keys}, [3]string{"a", "", ""})
}

func TestOneNameIsOneLimit(t *testing.T) {
	perSecond := func(n int) poller.Rate { return poller.Rate{Messages: n, Per: time.Second} }
	first := poller.Route{Queue: "orders", SharedLimit: "vendor", RateLimit: perSecond(10)}
	for want, second := range map[string]poller.Route{
		"":                      {SharedLimit: "vendor", RateLimit: poller.Rate{Messages: 600, Per: time.Minute}, Priority: -3},
		"their rates":           {SharedLimit: "vendor", RateLimit: perSecond(5)},
		"their tables":          {SharedLimit: "vendor", RateLimit: perSecond(10), LimitTable: "limits"},
		"needs Config.Limit":    {RateLimit: perSecond(10), LimitTable: "limits"},
		"needs a rate limit":    {LimitTable: "limits"},
		"not the name or ARN":   {RateLimit: perSecond(10), LimitTable: "my limits"},
		"under one message in ": {RateLimit: poller.Rate{Messages: 1, Per: time.Minute}, LimitTable: "limits"},
	} {
		second.Queue = "mail"
		err := openBoth(pollertest.New(pollertest.Config{}), first, second)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

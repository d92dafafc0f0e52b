package peek

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/google/go-cmp/cmp"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/filter"
	"github.com/poller/poller/internal/queue"
)

var now = time.Date(2026, 12, 1, 12, 0, 0, 0, time.UTC)

func deadLetter(id, body, reason, source string, age time.Duration) poller.Message {
	m := poller.Message{ID: id, Body: body, SentAt: now.Add(-age)}
	if reason != "" {
		text, _ := json.Marshal(queue.Failure{Error: reason, Source: "arn:aws:sqs:us-east-1:123456789012:" + source})
		m.Attributes = map[string]types.MessageAttributeValue{queue.FailureAttribute: {StringValue: new(string(text))}}
		m.Raw.MessageAttributes = m.Attributes
	}
	return m
}

func TestSummary(t *testing.T) {
	movedBySQS := deadLetter("m6", "plain", "", "", 50*time.Hour)
	movedBySQS.Raw.Attributes = map[string]string{"DeadLetterQueueSourceArn": "arn:aws:sqs:us-east-1:123456789012:orders"}
	s := &Summary{Now: now, Retention: 4 * day}
	_ = s.Add(t.Context(), []poller.Message{
		deadLetter("m1", "{\n\x1b[2J}", "order 10482 not found", "orders", time.Minute),
		deadLetter("m2", strings.Repeat("é", 101), "order 10483 not found", "orders", -time.Second),
		deadLetter("m3", "c", "order 9f3c-41d7 not found", "orders", 2*time.Hour),
		deadLetter("m4", "d", "HTTP 503 from 10.0.0.1:8443", "refunds", 2*time.Hour),
		deadLetter("m5", "e", "it's \u009b2J", "\u202eodd", 2*time.Hour),
		movedBySQS,
	})
	want := `
Reason
       3  order * not found
            m1  {\n\x1b[2J}
            m2  ` + strings.Repeat("é", 100) + `...
            --filter '{"failure":{"error":[{"wildcard":"order * not found"}]}}'
       1  none recorded
            m6  plain
            --filter '{"failure":{"error":[{"exists":false}]}}'
       1  HTTP 503 from 10.0.0.1:8443
            m4  d
            --filter '{"failure":{"error":["HTTP 503 from 10.0.0.1:8443"]}}'
       1  it's \u009b2J
            m5  e
            --filter '{"failure":{"error":["it\u0027s \u009b2J"]}}'

Source
       4  orders
       1  refunds
       1  \u202eodd

Age
       2  under 10 minutes
       3  1 to 6 hours
       1  1 to 3 days
            the oldest expires in 46 hours
`
	if diff := cmp.Diff(want, s.String()); diff != "" {
		t.Error(diff)
	}
}

func TestEndlessReasonsAreSummedUpAsOthers(t *testing.T) {
	s := &Summary{Now: now}
	for i := range 3 * maxRows {
		_ = s.Add(t.Context(), []poller.Message{deadLetter("m", "b", fmt.Sprintf("%d and %d", i/100, i%100), strconv.Itoa(i), 0)})
	}
	if text := s.String(); len(s.reasons.rows) != maxRows || len(s.reasons.byKey) != maxRows || !strings.Contains(text, "2990  other reasons") || !strings.Contains(text, "2990  other sources") {
		t.Errorf("%d rows:\n%s", len(s.reasons.rows), text)
	}
}

func TestTheCommonestReasonIsFirstHoweverLateItComes(t *testing.T) {
	for name, between := range map[string]int{"all together": 0, "among endless others": 1} {
		s, rare := &Summary{Now: now}, 0
		addRare := func(n int) {
			for range n {
				rare++
				_ = s.Add(t.Context(), []poller.Message{deadLetter("m", "b", fmt.Sprintf("%d and %d", rare/100, rare%100), strconv.Itoa(rare), 0)})
			}
		}
		addRare(1200)
		for range 9000 {
			_ = s.Add(t.Context(), []poller.Message{deadLetter("m", "b", "timeout", "orders", 0)})
			addRare(between)
		}
		if text := s.String(); !strings.Contains(text, "Reason\n    9000  timeout\n") || !strings.Contains(text, "Source\n    9000  orders\n") {
			t.Errorf("%s:%s", name, text)
		}
	}
}

func FuzzThePrintedFilterMatchesItsReason(f *testing.F) {
	long := strings.Repeat("x ", maxReason/2)
	for _, reason := range []string{"", `a*b\c`, "**", `12345*\12345`, "*12345", `'; rm -rf "$HOME" #`, "<é>\n", long + "tail", long[5:] + " 123456", long[1:] + "*tail", long[1:] + `\tail`} {
		f.Add(reason)
	}
	f.Fuzz(func(t *testing.T, reason string) {
		m := deadLetter("m", "b", reason, "orders", 0)
		failure, _ := queue.FailureOf(m.Attributes)
		exact, general := wildcards(failure.Error)
		for _, wildcard := range []string{exact, general} {
			parts := strings.Split(filterFlag(wildcard), "'")
			if len(parts) != 3 {
				t.Fatalf("a shell would split %q", parts)
			}
			if picks, err := filter.Parse(parts[1]); err != nil || !picks.Match(filter.Message{Attributes: m.Attributes}) {
				t.Errorf("%s does not match %q: %v", parts[1], reason, err)
			}
		}
	})
}

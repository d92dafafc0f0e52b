package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller/internal/cli/sweep"
	"github.com/poller/poller/internal/settings"
)

func TestRedriveSaysWhatMovedAndWhatStays(t *testing.T) {
	server, orders, dead := serveDeadLetters(t, 5)
	_, err := server.SendMessage(t.Context(), &sqs.SendMessageInput{
		QueueUrl: new(dead.URL()), MessageBody: new(`{"even":true}`),
		MessageAttributes: map[string]types.MessageAttributeValue{"PollerMoves": {DataType: new("Number"), StringValue: new("3")}},
	})
	if err != nil {
		t.Fatal(err)
	}
	execute(t, nil, "redrive", "--queue", "dead", "--filter", evens).expect(t, exitMessages,
		"dead: 6 messages\n       3  moved to orders\n       2  stay: no match\n       1  stay: cannot be moved\n", "1 message cannot be moved; last error: not moved again")
	if orders.Len() != 3 || dead.Len() != 3 {
		t.Errorf("%d moved, and %d are left", orders.Len(), dead.Len())
	}
}

func TestTheStartIsReadFromSQSsClock(t *testing.T) {
	server, _, _ := serveDeadLetters(t, 0)
	date := time.Now().Add(3 * time.Minute).Truncate(time.Second)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Date", date.UTC().Format(http.TimeFormat))
		server.ServeHTTP(w, r)
	}))
	defer web.Close()
	client := sqs.New(sqs.Options{Region: "us-east-1", BaseEndpoint: &web.URL, Credentials: aws.AnonymousCredentials{}})
	q, err := sweep.Open(t.Context(), client, settings.QueueRef{Name: "dead"})
	if err != nil || q.Start.Sub(date) != 999*time.Millisecond {
		t.Errorf("got %+v, %v; want the end of the second %v", q, err, date)
	}
}

func TestProgressIsLoggedWhereThereIsNoBar(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log output
		update, stop := logProgress(&log, 100)
		update(sweep.Result{Seen: 50, Matched: 30, Handled: 10})
		time.Sleep(2*progressInterval + time.Second)
		stop()
		if want := strings.Repeat("poller: 30 of about 100 done, 10 of them matching\n", 2); log.String() != want {
			t.Errorf("got %q", log.String())
		}
	})
}

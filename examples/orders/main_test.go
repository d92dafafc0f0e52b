package main

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
)

func TestGoodOrdersShipAndBadOnesAreDeadLettered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := pollertest.New(pollertest.Config{})
		dead := server.AddQueue(pollertest.QueueConfig{Name: "orders-dead"})
		orders := server.AddQueue(pollertest.QueueConfig{Name: "orders", DeadLetter: dead, MaxReceiveCount: 5})
		orders.Send(`{"id": 7}`)
		orders.Send(`{}`)
		orders.Send(`not JSON`)

		var labels strings.Builder
		w := warehouse{name: "Leeds", printer: &labels}
		p, err := poller.New(poller.Config{
			SQS:    server,
			Routes: []poller.Route{{Queue: "orders", Handler: poller.JSON(w.ship)}},
		})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := p.Run(t.Context()); err != nil {
			t.Fatal(err)
		}

		if got, want := labels.String(), "order 7 ships from Leeds\n"; got != want {
			t.Errorf("labels = %q, want %q", got, want)
		}
		if orders.Len() != 0 || dead.Len() != 2 {
			t.Errorf("%d orders wait and %d are dead-lettered, want 0 and 2", orders.Len(), dead.Len())
		}
	})
}

package poller_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/poller/poller"
)

func TestBodyThatHoldsAnotherIsRedactedWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, queue := newQueue(0, 1)
		queue.SendGroup("g", "order 1")
		queue.SendGroup("g", "order 1 for s3cr3t")
		quote := func(_ context.Context, msgs []poller.Message) error { return fmt.Errorf("refused %s", msgs[1].Body) }
		r := tick(t, newPoller(t, server, poller.Route{Queue: queue.URL(), BatchHandler: quote}), 5*time.Second)
		if !strings.HasSuffix(r.LastError, "refused [redacted]") {
			t.Errorf("the error is %q", r.LastError)
		}
	})
}

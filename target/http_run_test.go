package target_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/time/rate"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
	"github.com/poller/poller/target"
)

// A partner wants a token and a signature, and has a rate limit that it tells nobody.
type partner struct {
	issuer
	t         *testing.T
	limit     *rate.Limiter
	revokeAt  int // orders
	orders    map[string]int
	throttled int
}

func newPartner(t *testing.T, perSecond, revokeAt int) *partner {
	p := &partner{t: t, limit: rate.NewLimiter(rate.Limit(perSecond), perSecond), revokeAt: revokeAt, orders: map[string]int{}}
	p.api = p.putOrder
	return p
}

// putOrder runs under the issuer's lock.
func (p *partner) putOrder(w http.ResponseWriter, r *http.Request) {
	body := string(must(io.ReadAll(r.Body)))
	var sent struct{ Order struct{ ID string } }
	_ = json.Unmarshal([]byte(body), &sent)
	switch err := verify(signingKey("a"), body, r.Header); {
	case err != nil || r.Method != http.MethodPut || r.URL.Path != "/orders/"+sent.Order.ID:
		p.t.Errorf("%s %s with %s: %v", r.Method, r.URL.Path, body, err)
		w.WriteHeader(http.StatusBadRequest)
	case !p.limit.Allow():
		p.throttled++
		w.WriteHeader(http.StatusTooManyRequests)
	default:
		if p.orders[sent.Order.ID]++; len(p.orders) == p.revokeAt {
			p.valid = "revoked"
		}
	}
}

func TestRunDeliversEverySNSOrderToAPartnerThatThrottlesAndRevokes(t *testing.T) {
	const orders, perSecond, ticks = 2000, 20, 10
	synctest.Test(t, func(t *testing.T) {
		server := pollertest.New(pollertest.Config{Latency: 10 * time.Millisecond})
		dead := server.AddQueue(pollertest.QueueConfig{Name: "dead"})
		in := server.AddQueue(pollertest.QueueConfig{Name: "orders", DeadLetter: dead, MaxReceiveCount: 3})
		for i := range orders {
			in.Send(string(must(json.Marshal(map[string]string{
				"Type": "Notification", "TopicArn": "arn:aws:sns:us-east-1:123456789012:orders", "Message": fmt.Sprintf(`{"order": {"id": "o-%d"}}`, i),
			}))))
		}

		api := newPartner(t, perSecond, orders/2)
		cfg := oauthClient(nil)
		cfg.URL, cfg.Method, cfg.SigningKey = "http://127.0.0.1/orders/{body.order.id}", http.MethodPut, signingKey("a")
		cfg.Transport = inMemory(20*time.Millisecond, api.ServeHTTP)
		h := must(target.NewHTTP(cfg))
		p := must(poller.New(poller.Config{
			SQS: server, Logger: slog.New(slog.DiscardHandler),
			Routes: []poller.Route{{Queue: "orders", UnwrapSNS: true, Handler: h.Handle, Ready: h.Ready}},
		}))

		tick := 0
		for ; tick < ticks && in.Len() > 0; tick++ {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			if _, err := p.Run(ctx); err != nil {
				t.Errorf("tick %d: %v", tick, err)
			}
			<-ctx.Done()
			cancel()
		}
		t.Logf("%d ticks, %d calls throttled, %d refused for their token", tick, api.throttled, api.refused)
		if len(api.orders) != orders || in.Len() > 0 || dead.Len() > 0 {
			t.Errorf("%d of %d orders arrived; %d wait and %d are dead-lettered", len(api.orders), orders, in.Len(), dead.Len())
		}
		if api.issued != 2 || api.refused == 0 || api.throttled == 0 {
			t.Errorf("%d tokens, %d refusals of one and %d calls throttled; want 2, some and some", api.issued, api.refused, api.throttled)
		}
	})
}

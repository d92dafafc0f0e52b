package behaviour

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
)

// The tenants that may be in trouble. The others are from firstHealthy up to allTenants.
const (
	downTenant, floodTenant, firstSlow, firstHealthy = 0, 1, 2, 5
	allTenants                                       = 50

	floodLimit = 5 // calls a second
	slowCall   = 20 * time.Second
)

// A tenantOrder is a tenant's nth message.
type tenantOrder struct {
	Tenant int `json:"tenant"`
	N      int `json:"n"`
}

// A tenancy is many tenants on one queue, and their targets.
type tenancy struct {
	*schedule
	// down is how the first tenant answers until downFor has passed, if it is not nil.
	down    error
	downFor time.Duration
	flood   *rate.Limiter // the second's limit, if it is not nil
	slow    bool
	// byOrder gives each message a FIFO group of its own, in place of its tenant's.
	byOrder bool

	mu        sync.Mutex
	counts    map[int]int
	delivered map[int][]int           // each tenant's, in order
	waited    map[int][]time.Duration // from the send to the call that passed
	passedAt  map[int][]time.Duration
	calls     map[int]int
	tenantOf  map[string]int // by message id
	// requests are each tenant's share of those that bring or name its messages.
	requests map[int]float64
}

func newTenancy(s *schedule) *tenancy {
	t := &tenancy{
		schedule: s, byOrder: s.groups == 0, counts: map[int]int{}, calls: map[int]int{}, tenantOf: map[string]int{}, requests: map[int]float64{},
		delivered: map[int][]int{}, waited: map[int][]time.Duration{}, passedAt: map[int][]time.Duration{},
	}
	s.observe = func(c pollertest.Call) {
		t.mu.Lock()
		defer t.mu.Unlock()
		for _, e := range c.Entries {
			t.requests[t.tenantOf[e.MessageID]] += 1 / float64(len(c.Entries))
		}
		for _, m := range c.Messages {
			t.requests[t.tenantOf[m.ID]] += 1 / float64(len(c.Messages))
		}
	}
	return t
}

func (t *tenancy) route() poller.Route {
	return poller.Route{Key: "{body.tenant}", Handler: poller.JSON(t.handle)}
}

func (t *tenancy) sendFor(tenant, messages int) {
	for range messages {
		t.mu.Lock()
		n := t.counts[tenant]
		t.counts[tenant]++
		t.sent++
		t.mu.Unlock()
		body, _ := json.Marshal(tenantOrder{tenant, n})
		group := fmt.Sprint("t", tenant)
		if t.byOrder {
			group = fmt.Sprint(group, "-", n)
		}
		id := t.queue.SendGroup(group, string(body))
		t.mu.Lock()
		t.tenantOf[id] = tenant
		t.mu.Unlock()
	}
}

// traffic sends ten messages a second for so long, each for a tenant at random.
func (t *tenancy) traffic(length time.Duration) {
	for random, end := rand.New(rand.NewPCG(4, 5)), t.age()+length; t.age() < end; t.sendFor(random.IntN(allTenants), 1) {
		time.Sleep(time.Duration(random.ExpFloat64() * float64(time.Second) / 10))
	}
}

func (t *tenancy) handle(ctx context.Context, o tenantOrder, m poller.Message) error {
	began, length := time.Now(), callTime
	t.mu.Lock()
	t.calls[o.Tenant]++
	t.mu.Unlock()
	switch {
	case o.Tenant == downTenant && t.down != nil && t.age() < t.downFor:
		time.Sleep(callTime / 5)
		return t.down
	case o.Tenant == floodTenant && t.flood != nil && !t.flood.Allow():
		time.Sleep(callTime / 5)
		return errRefused
	case t.slow && firstSlow <= o.Tenant && o.Tenant < firstHealthy:
		length = slowCall
	}
	if err := takes(length)(ctx, m); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.delivered[o.Tenant], t.passedAt[o.Tenant] = append(t.delivered[o.Tenant], o.N), append(t.passedAt[o.Tenant], t.age())
	t.waited[o.Tenant] = append(t.waited[o.Tenant], began.Sub(m.SentAt))
	return nil
}

// othersWait is a percentile of the healthy tenants' waits.
func (t *tenancy) othersWait(percent int) time.Duration {
	var waits []time.Duration
	for tenant, own := range t.waited {
		if tenant >= firstHealthy {
			waits = append(waits, own...)
		}
	}
	slices.Sort(waits)
	return waits[(len(waits)-1)*percent/100]
}

// floodShare is the share of its limit that the flooding tenant got, until it had as many messages as its flood.
func (t *tenancy) floodShare() float64 {
	_, flood := troubleSize()
	return float64(flood) / (t.passedAt[floodTenant][flood-1] - floodAt).Seconds() / floodLimit
}

func (t *tenancy) awaitEmpty(most time.Duration, wait func()) {
	for end := t.age() + most; t.queue.Len() > 0 && t.age() < end; {
		wait()
	}
}

// wantAllDelivered wants each message once, and on FIFO each tenant's in order if that is its group.
func (t *tenancy) wantAllDelivered() {
	t.Helper()
	equal(t, "dead letters", t.dead.Len(), 0)
	for tenant, sent := range t.counts {
		got := t.delivered[tenant]
		if t.byOrder {
			got = slices.Sorted(slices.Values(got))
		}
		if len(got) != sent || !slices.IsSorted(got) || len(slices.Compact(slices.Clone(got))) != sent {
			t.Errorf("tenant %d got %d of %d messages; in order: %t", tenant, len(got), sent, slices.IsSorted(got))
		}
	}
}

package behaviour

import (
	"context"
	"sync"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/poller/poller"
)

// fifoByTenant has a group for each tenant, where fifoWide has one for each message.
var fifoByTenant = queueKind{"FIFO by tenant", fifo, allTenants}

func tenantKinds(unlessLong ...queueKind) []queueKind {
	if *long {
		return []queueKind{oldestFirst, shuffled, fifoWide, fifoByTenant}
	}
	return unlessLong
}

// A tenantTrouble lasts an hour, and its flood is of 10,000 messages. Unless -long is set, both are a fifth of that.
type tenantTrouble struct {
	down        error
	flood, slow bool
}

const floodAt = time.Minute

func troubleSize() (length time.Duration, flood int) {
	if *long {
		return time.Hour, 10_000
	}
	return time.Hour / 5, 2000
}

// begin starts the traffic, and returns a function that waits for its end.
func (tt tenantTrouble) begin(s *schedule) (_ *tenancy, wait func()) {
	length, flood := troubleSize()
	t := newTenancy(s)
	t.down, t.downFor, t.slow = tt.down, length, tt.slow
	var senders sync.WaitGroup
	senders.Go(func() { t.traffic(length) })
	if tt.flood {
		t.flood = rate.NewLimiter(floodLimit, floodLimit)
		senders.Go(func() {
			time.Sleep(floodAt)
			t.sendFor(floodTenant, flood)
		})
	}
	return t, senders.Wait
}

// served plays the trouble in a service, and returns its requests too.
func (tt tenantTrouble) served(s *schedule) (_ *tenancy, requests int) {
	t, wait := tt.begin(s)
	s.start(t.route())
	ctx, cancel := context.WithCancel(s.Context())
	go func() {
		wait()
		t.awaitEmpty(5*time.Hour, func() { time.Sleep(10 * time.Second) })
		cancel()
	}()
	report, err := s.poller.Serve(ctx)
	equal(s, "Serve's error", err, nil)
	s.reports = report.Routes
	return t, s.requests()
}

var tenantTroubles = map[string]tenantTrouble{
	"one is down":                  {down: errRefused},
	"one floods":                   {flood: true},
	"both, and three are slow too": {down: errRefused, flood: true, slow: true},
}

func TestTenantsInTroubleDoNotHoldUpTheOthers(t *testing.T) {
	t.Parallel()
	for name, trouble := range tenantTroubles {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			kinds := tenantKinds(oldestFirst)
			if trouble.slow {
				kinds = tenantKinds(shuffled, fifoByTenant)
			}
			onSchedule(t, kinds, 5, func(s *schedule) {
				t, requests := trouble.served(s)
				t.wantAllDelivered()
				measured(s, "the others' 99th percentile", t.othersWait(99), 0, 5*time.Second)
				s.Logf("their longest wait: %v; requests a message: %.3f; %+v", t.othersWait(100), float64(requests)/float64(s.sent), s.reports[0].Requests)
				if trouble.flood {
					measured(s, "share of its limit that the flood got", t.floodShare(), 0.8, 1.05)
					measured(s, "requests a message of the flood", t.requests[floodTenant]/float64(t.counts[floodTenant]), 0.2, 0.5)
				}
			})
		})
	}
}

func TestTenantWhoseCallsAllFailIsDown(t *testing.T) {
	t.Parallel()
	onSchedule(t, []queueKind{shuffled}, 5, func(s *schedule) {
		t, _ := tenantTrouble{down: errBoom}.served(s)
		t.wantAllDelivered()
	})
}

func TestOnAScheduleTheOthersWaitAtMostATick(t *testing.T) {
	t.Parallel()
	for name, trouble := range tenantTroubles {
		for _, lifetime := range []time.Duration{2 * time.Hour, 5 * time.Minute} {
			if !*long && (!trouble.slow || lifetime > time.Hour) {
				continue
			}
			t.Run(name+", in processes of "+lifetime.String(), func(t *testing.T) {
				t.Parallel()
				onSchedule(t, tenantKinds(oldestFirst), 5, func(s *schedule) {
					t, wait := trouble.begin(s)
					length, _ := troubleSize()
					for s.age() <= length || s.queue.Len() > 0 && s.age() < 48*time.Hour {
						if s.age()%lifetime == 0 {
							s.start(t.route())
						}
						s.ticks(1)
					}
					wait()
					t.wantAllDelivered()
					measured(s, "the others' 99th percentile", t.othersWait(99), 0, s.interval)
					s.Logf("their longest wait: %v; all delivered after %v; requests a message: %.3f", t.othersWait(100), s.age(), s.requestsAMessage())
					equal(s, "stop reason", s.reports[int(length/s.interval)-1].StopReason == poller.StopUnavailable, false)
				})
			})
		}
	}
}

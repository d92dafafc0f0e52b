package sim

import (
	"slices"
	"time"

	"pgregory.net/rapid"
)

// drawKeys deals a scenario's messages round a few keys, across their FIFO groups too.
func (s *scenario) drawKeys(t *rapid.T) {
	calm := len(s.Faults) == 0 && s.Queues[0].Target == targetSpec{} // those are for the rules that keys set aside
	if calm || s.Schedule.Every > 0 || slices.ContainsFunc(s.Processes, func(p processSpec) bool { return p.Batch }) {
		return
	}
	s.Queues[0].Keys = pick(t, 2, 1, 3, 15)
	for i := range s.Processes {
		s.Processes[i].KeyConcurrency, s.Processes[i].KeyPerMinute = rarely(t, 1, 4), rarely(t, 300, 30)
	}
}

// drawTenants draws tenants that each have a target of their own. The first few are in
// trouble, and SQS has no faults, so nothing excuses a healthy one's wait.
func drawTenants(t *rapid.T) scenario {
	p := processSpec{Ticks: true, Concurrency: pick(t, 0, 0, 5, 25)}
	if pick(t, false, true) {
		p.Ticks, p.Serves = false, true
	}
	s := scenario{
		Latency: pick(t, 4*ms, 20*ms), Processes: slices.Repeat([]processSpec{p}, pick(t, 1, 1, 1, 2)),
		Schedule: schedule{Every: time.Minute, Lives: pick(t, 0, 0, 2*time.Minute)},
	}
	q := queueSpec{FIFO: pick(t, false, false, true), Shuffle: pick[uint64](t, 0, 1), MaxReceives: pick(t, 5, 0, 1000), RetryFor: pick(t, 0, 0, 24*time.Hour)}
	groups := pick(t, 1, 1000)
	for tenant := range pick(t, 1, 2, 3, 6) {
		spec, b := tenantSpec{Troubled: true}, burst{Tenant: tenant, At: pick(t, 0, 0, 20*sec), Count: pick(t, 5, 60, 300), Groups: groups, Takes: 50 * ms}
		switch pick(t, "limit", "down", "slow", "bad") {
		case "limit":
			spec.Target = drawLimit(t)
		case "down":
			spec.Target = targetSpec{Takes: pick(t, 0, 10*ms, 5*sec), RetryAfter: pick(t, 0, 0, 7*sec, 90*sec), Down: downtime{From: pick(t, 0, 200*ms), For: pick(t, 20*sec, 5*time.Minute)}}
		case "slow":
			b.Count, b.Takes = min(b.Count, 30), pick(t, 20*sec, 3*sec)
			if q.FIFO && groups == 1 && s.Schedule.Lives > 0 {
				b.Count = 5 // each process that gets only part way through a lane costs the rest a receive
			}
		case "bad":
			spec.Bad = pick(t, unavailable, fails)
		}
		q.Tenants, q.Bursts = append(q.Tenants, spec), append(q.Bursts, b)
	}
	troubled, healthy := len(q.Tenants), pick(t, 1, 3, 12)
	q.Tenants = append(q.Tenants, make([]tenantSpec, healthy)...)
	for n := range 20 {
		q.Bursts = append(q.Bursts, burst{Tenant: troubled + n%healthy, At: time.Duration(n) * 7 * sec, Count: 2, Groups: groups, Takes: 50 * ms})
	}
	s.Queues = []queueSpec{q}
	return s
}

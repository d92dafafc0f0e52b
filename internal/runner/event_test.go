package runner

import (
	"testing"
	"time"
)

func FuzzEventOnlyNarrows(f *testing.F) {
	for _, seed := range []string{
		`null`, `{"source": "aws.events", "time": "2026-01-01T00:00:00Z"}`,
		`{"routes": ["a"], "maxMessages": 5, "maxDuration": "3s"}`,
		`{"helper": {"until": "2026-01-01T00:00:00Z", "sharers": 3}}`,
	} {
		f.Add([]byte(seed))
	}
	r := &route{Route: Route{MaxMessages: 100, MaxDuration: time.Minute}}
	b := budget{start: time.Unix(1e9, 0), margin: time.Second}
	f.Fuzz(func(t *testing.T, payload []byte) {
		ev, err := parseEvent(payload, b.start)
		if err != nil {
			return
		}
		l := r.limits(b, ev)
		if run := l.Cutoff.Sub(b.start); l.MaxMessages < 1 || l.MaxMessages > 100 || run <= 0 || run > time.Minute || l.Sharers < 0 || l.Tick.IsZero() {
			t.Errorf("event %q gave the limits %+v", payload, l)
		}
	})
}

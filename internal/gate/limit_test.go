package gate

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/poller/poller/internal/harness/seeded"
)

func perSecond(n int) time.Duration { return (time.Second-1)/time.Duration(n) + 1 }

func begun(cfg Config) *Gate {
	g := New(cfg)
	g.Begin(t0, Run{})
	return g
}

// fullest is the most messages that started within any one window.
func fullest(starts []Call, window time.Duration) (most int) {
	first, sum := 0, 0
	for _, s := range starts {
		for sum += s.messages; s.started.Sub(starts[first].started) >= window; first++ {
			sum -= starts[first].messages
		}
		most = max(most, sum)
	}
	return most
}

func TestNoSecondPassesTheSetRate(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		rate := rapid.IntRange(1, 150).Draw(t, "rate")
		g := begun(Config{Spacing: perSecond(rate), ReceiveSize: 10, CallSize: rapid.SampledFrom([]int{1, 3, 10, 100}).Draw(t, "call size")})
		now := t0
		var starts []Call
		for range 200 {
			if rapid.IntRange(0, 49).Draw(t, "a new run") == 49 {
				g.Begin(now, Run{})
			}
			messages := rapid.IntRange(1, g.CallSize()).Draw(t, "messages")
			now = later(now, g.StartAt(messages)).Add(rapid.SampledFrom([]time.Duration{0, 0, 0, 0, ms, Slack, 3 * time.Second}).Draw(t, "late"))
			g.Started(now, messages, 1)
			starts = append(starts, Call{started: now, messages: messages})
		}
		// A late start may be made up for by Slack.
		if most := fullest(starts, time.Second-Slack); most > rate {
			t.Fatalf("%d messages in a second, at a rate of %d", most, rate)
		}
	})
}

func TestLateTimersDoNotLowerTheRate(t *testing.T) {
	g, now := begun(Config{Spacing: 10 * ms, ReceiveSize: 10, CallSize: 1}), t0
	for range 1000 {
		now = later(now, g.StartAt(1)).Add(Slack - ms)
		g.Started(now, 1, 1)
	}
	if took := now.Sub(t0); took > 10*time.Second+Slack {
		t.Errorf("1,000 starts at 100 a second took %v", took)
	}
}

func TestNoWindowPassesTheLearnedRate(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		g, now := begun(Config{ReceiveSize: 10, CallSize: 1}), t0
		rate := rapid.IntRange(1, 100).Draw(t, "rate")
		g.pace.rate = float64(rate)
		var starts []Call
		for range 300 {
			now = later(now, g.StartAt(1)).Add(rapid.SampledFrom([]time.Duration{0, 0, 0, ms, time.Second}).Draw(t, "late"))
			g.Started(now, 1, 1)
			starts = append(starts, Call{started: now, messages: 1})
		}
		if most := fullest(starts, time.Second-Slack-time.Microsecond); most > rate {
			t.Fatalf("%d calls in a second, at a learned rate of %d", most, rate)
		}
	})
}

func TestSlowerOfTheTwoRatesHolds(t *testing.T) {
	for learned, want := range map[float64]time.Duration{0: 100 * ms, 50: 100 * ms, 2: 500 * ms} {
		g := begun(Config{Spacing: 100 * ms, ReceiveSize: 10, CallSize: 1})
		g.pace.rate = learned
		now := later(t0, g.StartAt(1))
		g.Started(now, 1, 1)
		if next := g.StartAt(1).Sub(now); g.Gap() != want || next > want || next < want-Slack {
			t.Errorf("learned %v: a gap of %v and a start after %v, want %v", learned, g.Gap(), next, want)
		}
	}
}

func TestSlowRateHoldsAcrossColdProcesses(t *testing.T) {
	for _, spacing := range []time.Duration{7 * time.Second, time.Minute, 5 * time.Minute} {
		var starts []time.Time
		for tick := t0; tick.Before(t0.Add(time.Hour)); tick = tick.Add(time.Minute) {
			g := New(Config{Spacing: spacing, ReceiveSize: 10, CallSize: 1})
			terms := g.Begin(tick.Add(ms), Run{Tick: tick, Interval: time.Minute})
			for now := later(tick.Add(ms), g.StartAt(1)); !terms.NoMessage && now.Before(tick.Add(time.Minute)); now = later(now, g.StartAt(1)) {
				g.Started(now, 1, 1)
				if starts = append(starts, now); terms.OneMessage {
					break
				}
			}
		}
		for i := 1; i < len(starts); i++ {
			if gap := starts[i].Sub(starts[i-1]); gap < spacing {
				t.Fatalf("starts %v apart, at one every %v", gap, spacing)
			}
		}
		if want := int(time.Hour / spacing); len(starts) < want*95/100 {
			t.Errorf("%d starts in an hour, at one every %v", len(starts), spacing)
		}
	}
}

func TestLateStartAtASlowRateIsFollowedByOneSpacing(t *testing.T) {
	const spacing = 20 * time.Second
	g := New(Config{Spacing: spacing, ReceiveSize: 10, CallSize: 1})
	g.Begin(t0.Add(ms), Run{Tick: t0, Interval: time.Minute})
	equal(t, "first start", g.StartAt(1).Sub(t0), spacing)
	g.Started(t0.Add(25*time.Second), 1, 1)
	between(t, "second start", g.StartAt(1).Sub(t0), 45*time.Second-Slack, 45*time.Second)
}

func TestLateStartsInColdProcessesGetOneStartForEachMultiple(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		spacing, starts := time.Duration(rapid.IntRange(2, 59).Draw(t, "seconds"))*time.Second, 0
		first := roundUp(t0, spacing)
		for tick := t0; tick.Before(t0.Add(10 * time.Minute)); tick = tick.Add(time.Minute) {
			g := New(Config{Spacing: spacing, ReceiveSize: 10, CallSize: 1})
			g.Begin(tick, Run{Tick: tick, Interval: time.Minute})
			for {
				now := g.StartAt(1).Add(rapid.SampledFrom([]time.Duration{0, 0, 0, spacing / 2}).Draw(t, "lateness"))
				if !now.Before(tick.Add(time.Minute)) {
					break
				}
				g.Started(now, 1, 1)
				if starts++; starts > 1+int(now.Sub(first)/spacing) {
					t.Fatalf("%d starts after %v, at one every %v", starts, now.Sub(first), spacing)
				}
			}
		}
	})
}

func TestRepeatedTickGetsNoSecondMessage(t *testing.T) {
	g, run := New(Config{Spacing: time.Minute, ReceiveSize: 10, CallSize: 1}), Run{Tick: t0, Interval: time.Minute}
	if first, second := g.Begin(t0, run), g.Begin(t0.Add(time.Second), run); !first.OneMessage || !second.NoMessage {
		t.Errorf("got %+v, then %+v", first, second)
	}
}

func TestUnscheduledRunOwesTheLastOnesGap(t *testing.T) {
	g := begun(Config{Spacing: time.Minute, ReceiveSize: 10, CallSize: 1})
	g.Started(later(t0, g.StartAt(1)), 1, 1)
	g.Begin(t0.Add(time.Second), Run{})
	if wait := g.StartAt(1).Sub(t0); wait < time.Minute-Slack || g.ReceiveSize() != 1 {
		t.Errorf("the next start is after %v, with receives of %d", wait, g.ReceiveSize())
	}
}

func TestSharersDivideTheRate(t *testing.T) {
	g := New(Config{Spacing: 10 * ms, ReceiveSize: 10, CallSize: 1})
	if g.Begin(t0, Run{Sharers: 4}); g.Gap() != 40*ms || !g.StartAt(1).Equal(t0.Add(40*ms)) {
		t.Errorf("a gap of %v, from %v", g.Gap(), g.StartAt(1))
	}
}

func TestPacedCallsNeverOverfillASecond(t *testing.T) {
	for rate := 1; rate <= 500; rate++ {
		for batch := 1; batch <= 10; batch++ {
			size, gap := largestCall((time.Second-1)/time.Duration(rate)+1, batch)
			most := size * int((time.Second-1)/gap+1)
			sustained := float64(size) / gap.Seconds()
			if size > batch || most > rate || sustained < 0.88*float64(rate) {
				t.Errorf("%d/s in batches of %d: calls of %d every %v", rate, batch, size, gap)
			}
		}
	}
}

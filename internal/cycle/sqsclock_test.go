package cycle

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/poller/poller/internal/harness/seeded"
)

// A message that seems newer than it is could end a run with older ones left.
func TestSendIsNeverReadAsLaterThanItWas(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		draw := func(what string, low, high time.Duration) time.Duration {
			return time.Duration(rapid.Int64Range(int64(low), int64(high)).Draw(t, what))
		}
		ahead := draw("SQS's clock is ahead by", -24*time.Hour, 24*time.Hour)
		var k sqsClock
		started, shortest := t0, time.Hour
		for range 10 {
			started = started.Add(draw("pause", 0, time.Second))
			took := draw("until SQS stamps the receive", 0, 20*time.Second)
			sent := started.Add(took - draw("age", 0, time.Hour))
			c := cycleOf(false, stamped(raws("A1"), sent.Add(ahead), started.Add(took+ahead)))
			k.observe(started, c)
			shortest = min(shortest, took)
			const rounding, drift = 2 * ms, 10 * time.Second / maxDrift
			if early := sent.Sub(k.earliestSent(c.messages[0].raw)); early < 0 || early > shortest+rounding+drift {
				t.Fatalf("the send is read %v early, after a receive of %v", early, shortest)
			}
		}
	})
}

func TestOnlyAFirstReceiveSetsTheClock(t *testing.T) {
	var k sqsClock
	again := stamped(raws("A1"), t0, t0)
	again[0].Attributes["ApproximateReceiveCount"] = "2"
	k.observe(at(time.Hour), cycleOf(false, again))
	k.observe(at(time.Hour), cycleOf(false, raws("A2")))
	sameTime(t, "sent", k.earliestSent(&again[0]), never)
	_, known := ageOf(&again[0])
	equal(t, "its age is known", known, false)
}

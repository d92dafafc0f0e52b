package cycle

import (
	"testing"
	"time"
)

func TestOnlySlowFailuresTimeACall(t *testing.T) {
	var c callTimer
	c.observe(time.Second, true, true)
	equal(t, "needs a trial after the run's end cut the first", c.needsTrial(), true)
	c.observe(100*ms, false, false)
	equal(t, "needs one after a success", c.needsTrial(), false)
	c.observe(ms, true, false)
	equal(t, "mean after a quick failure", c.mean, 100*ms)
	c.observe(300*ms, true, false)
	equal(t, "mean after a slow one", c.mean, 200*ms)
	equal(t, "likely is between the mean and safe", c.mean < c.likely() && c.likely() < c.safe(), true)
}

func TestOneLongPollDoesNotSpoilTheRoundTrip(t *testing.T) {
	var trip tripTimer
	trip.guessFrom(time.Second)
	equal(t, "guess", trip.usual(), 50*ms)
	for range estimateMemory {
		trip.observe(10 * ms)
	}
	if trip.observe(20 * time.Second); trip.usual() > 25*ms {
		t.Errorf("the usual trip is %v after one of 20 s", trip.usual())
	}
	for range 100 {
		trip.observe(time.Second)
	}
	if trip.usual() < 900*ms {
		t.Errorf("the usual trip is %v on a link of 1 s", trip.usual())
	}
}

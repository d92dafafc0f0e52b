package behaviour

import (
	"testing"
	"time"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/harness/wrongclock"
	"github.com/poller/poller/pollertest"
)

func TestRunCorrectsAClockThatIsTwentyMinutesOff(t *testing.T) {
	for _, off := range []time.Duration{-20 * time.Minute, 20 * time.Minute} {
		f := newFixture(t, pollertest.Config{}, standard)
		f.send(numbered("A", 10)...)
		p, _ := f.overHTTP(wrongclock.Handler(off, f.server), poller.Route{MaxMessages: 10})
		equal(f, "deleted", f.run(p).Deleted, 10)
		equal(f, "metrics calls that were accepted", f.asked[putMetrics], 1)
	}
}

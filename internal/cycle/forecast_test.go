package cycle

import (
	"testing"
	"time"
)

const ms = time.Millisecond

func steady(d time.Duration) estimate { return estimate{mean: d, samples: 1} }

func TestJobsWanted(t *testing.T) {
	for name, tc := range map[string]struct {
		load load
		want float64
	}{
		"untimed calls fill only free slots":  {load{slots: 10, running: 4, roundTrip: 10 * ms, callsPerJob: 1}, 6},
		"fast calls are fed for a round trip": {load{slots: 50, running: 50, callTime: steady(50 * ms), roundTrip: 10 * ms, callsPerJob: 1}, 15},
		"slow calls are not fetched ahead":    {load{slots: 10, running: 10, callTime: steady(10 * time.Second), roundTrip: 10 * ms, callsPerJob: 1}, 0},
		"long lanes need fewer":               {load{slots: 50, running: 50, callTime: steady(50 * ms), roundTrip: 10 * ms, callsPerJob: 10}, 2},
		"a rate leaves slots unused":          {load{slots: 10, running: 1, callTime: steady(ms), gap: 50 * ms, roundTrip: 10 * ms, callsPerJob: 1}, 1},
	} {
		if got := tc.load.jobsWanted(); got != tc.want {
			t.Errorf("%s: got %v, want %v", name, got, tc.want)
		}
	}
}

func TestNewCallsThatStartInTime(t *testing.T) {
	free := func(times ...time.Duration) []time.Duration { return times }
	for name, tc := range map[string]struct {
		forecast forecast
		want     int
	}{
		"plenty of time":      {forecast{slotsFree: free(0, 0), each: ms, lastStart: time.Second}, 10},
		"three rounds":        {forecast{slotsFree: free(0, 0), each: 100 * ms, lastStart: 250 * ms}, 6},
		"behind others":       {forecast{slotsFree: free(60*ms, 0), queued: 2, each: 100 * ms, lastStart: 250 * ms}, 3},
		"perhaps one group":   {forecast{slotsFree: free(0, 0), each: 100 * ms, lastStart: 250 * ms, laneLength: 10}, 3},
		"paced":               {forecast{slotsFree: free(0, 0), each: ms, paceNext: 50 * ms, gap: 100 * ms, lastStart: 250 * ms}, 3},
		"they would be late":  {forecast{slotsFree: free(0), arrival: 300 * ms, lastStart: 250 * ms}, 0},
		"the queue is enough": {forecast{slotsFree: free(0), queued: 9, each: 100 * ms, lastStart: 250 * ms}, 0},
	} {
		if got := tc.forecast.newCalls(10); got != tc.want {
			t.Errorf("%s: got %d, want %d", name, got, tc.want)
		}
	}
}

func TestHelpersNeeded(t *testing.T) {
	for _, tc := range []struct {
		backlog       int
		spacing, left time.Duration
		want          int
	}{
		{1000, 0, 10 * time.Second, 0},
		{1001, 0, 10 * time.Second, 1},
		{9000, 0, 10 * time.Second, 8},
		{9000, 5 * ms, 10 * time.Second, 1},
		{9000, 0, time.Second, 0},
	} {
		if got := helpersNeeded(tc.backlog, 10*ms, tc.spacing, tc.left); got != tc.want {
			t.Errorf("%+v: got %d", tc, got)
		}
	}
}

func TestSamplesKeepThreeDigits(t *testing.T) {
	var s Samples
	for n := range 100_000 {
		s.addMillis(time.Duration(n) * ms)
	}
	if len(s) != 1000+900+900+1 || s[999] != 1 || s[12300] != 100 {
		t.Errorf("%d values, with %d of 999 and %d of 12,300", len(s), s[999], s[12300])
	}
}

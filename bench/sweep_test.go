package main

import "testing"

func TestBestTrialHasTheFewestRequestsOfTheFastest(t *testing.T) {
	trials := []trial{{1, 0.50, 0.200}, {2, 0.97, 0.201}, {3, 0.987, 0.203}, {8, 0.99, 0.210}}
	if got := bestTrial(trials).loops; got != 3 {
		t.Errorf("got %d loops, want 3", got)
	}
}

func TestEveryTunedPeerIsTunedForEveryWorkload(t *testing.T) {
	tuning, err := readTuning()
	if err != nil {
		t.Fatal(err)
	}
	for _, w := range workloads {
		for _, c := range tuning.apply(w, consumers) {
			if c.tuned != (c.loops > 0) {
				t.Errorf("%s has %d loops on %s; run go run . -sweep", c.name, c.loops, w.name)
			}
		}
	}
}

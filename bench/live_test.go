package main

import (
	"encoding/xml"
	"math"
	"strings"
	"testing"
	"time"
)

func near(t *testing.T, what string, got, want, within float64) {
	t.Helper()
	if !(math.Abs(got-want) <= within) {
		t.Errorf("%s = %v, want %v ± %v", what, got, want, within)
	}
}

func TestArrivalsArePoisson(t *testing.T) {
	offsets := workload{perDay: 864_000}.arrivals(1000 * time.Second)
	near(t, "messages", float64(len(offsets)), 10_000, 300)
	var gaps []time.Duration
	for i := 1; i < len(offsets); i++ {
		gaps = append(gaps, offsets[i]-offsets[i-1])
	}
	near(t, "median gap", percentile(gaps, 0.5).Seconds(), 0.1*math.Ln2, 0.004)
	near(t, "99th percentile gap", percentile(gaps, 0.99).Seconds(), 0.1*math.Log(100), 0.03)
}

func TestUnevenCallsAreLogNormal(t *testing.T) {
	times := workload{messages: 10_000, handlerTime: time.Second, sigma: 0.5}.handlerTimes()
	near(t, "median", percentile(times, 0.5).Seconds(), 1, 0.03)
	near(t, "one σ above", percentile(times, 0.8413).Seconds(), math.Exp(0.5), 0.05)
}

func TestWindowHoldsOnlyWhatHappenedInIt(t *testing.T) {
	all := calls([3]int{0, 100, 110}, [3]int{1, 3000, 3010}, [3]int{2, 3000, 3010}, [3]int{3, 4000, 4010}, [3]int{1, 9000, 9010})
	from := record{requests: 5, deletes: make([]time.Time, 1), calls: all[:1]}
	to := record{requests: 11, deletes: make([]time.Time, 4), calls: all, sent: []time.Time{at(0), at(0), at(1000), at(3000)}}
	w := newWindow(workload{}, from, to, time.Minute)
	near(t, "requests a message", w.requestsEach(), 2, 0)
	near(t, "median wait", w.medianWait(), 2, 0)
	near(t, "99th percentile wait", w.longWait(), 3, 0)
	near(t, "faults", w.faultCount(), 1, 0)
}

func TestAMonthsBillIsRequestsAndLambdaTime(t *testing.T) {
	w := window{workload: workload{perDay: 1_000_000}, length: 2 * time.Minute, requests: 20, deleted: 100}
	near(t, "6 million requests", w.dollars(), 2.40, 0.001)
	w.groups = 20
	near(t, "on FIFO", w.dollars(), 3.00, 0.001)
	w.invocations, w.billed = 2, time.Minute
	near(t, "with 324,000 GB-seconds in 43,200 invocations", w.dollars(), 3.00+4.32+0.0086, 0.001)
}

func TestARunThatLeavesAMessageBehindIsRefused(t *testing.T) {
	r := record{sent: []time.Time{at(0), at(100), at(200)}, calls: calls([3]int{0, 10, 20}, [3]int{2, 210, 220})}
	if err := checkKeptUp(r, at(50)); err != nil {
		t.Errorf("a fresh message may wait, but got %v", err)
	}
	if err := checkKeptUp(r, at(150)); err == nil || !strings.Contains(err.Error(), "message 1 ") {
		t.Errorf("got %v, want message 1 named", err)
	}
}

func TestCostChartShowsWhoRanButNotTheBaseline(t *testing.T) {
	ran := []window{{workload: workload{perDay: 1_000_000}, length: time.Minute, requests: 20, deleted: 100, waits: []time.Duration{time.Second}}}
	svg := costChart([]comparison[window]{{
		consumers: []consumer{ours, baseline, {title: "failed"}}, runs: [][]window{ran, ran, nil},
	}})
	var chart struct {
		Circles []struct {
			X int `xml:"cx,attr"`
		} `xml:"circle"`
	}
	if err := xml.Unmarshal(svg, &chart); err != nil {
		t.Fatal(err)
	}
	// A second is halfway from 0.01 to 100.
	if len(chart.Circles) != 1 || chart.Circles[0].X != (plotLeft+plotRight)/2 {
		t.Errorf("got points %v, want one in the middle", chart.Circles)
	}
}

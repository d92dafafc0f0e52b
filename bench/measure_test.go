package main

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"
)

func at(ms int) time.Time { return time.Unix(1000, 0).Add(time.Duration(ms) * time.Millisecond) }

// calls takes each call's message, start and end.
func calls(spans ...[3]int) (calls []call) {
	for _, s := range spans {
		calls = append(calls, call{s[0], at(s[1]), at(s[2])})
	}
	return calls
}

func TestUtilisationIsBusyTimeOverSlotTime(t *testing.T) {
	for _, tc := range []struct {
		name       string
		calls      []call
		slots, end int
		want       float64
	}{
		{"full", calls([3]int{0, 0, 100}, [3]int{1, 0, 100}), 2, 100, 1},
		{"an idle slot", calls([3]int{0, 0, 100}), 4, 100, 0.25},
		{"a late delete", calls([3]int{0, 0, 100}), 1, 125, 0.8},
		{"from the earliest call", calls([3]int{1, 550, 600}, [3]int{0, 500, 525}), 1, 600, 0.75},
		{"calls past the end are clipped", calls([3]int{0, 0, 50}, [3]int{1, 75, 400}, [3]int{2, 150, 200}), 1, 100, 0.75},
	} {
		if got := utilisation(tc.calls, tc.slots, at(tc.end)); !(math.Abs(got-tc.want) < 1e-9) {
			t.Errorf("%s: got %v, want %v", tc.name, got, tc.want)
		}
	}
}

func TestNoMoreSlotsAreUsableThanGroups(t *testing.T) {
	for groups, want := range map[int]int{0: 50, 4: 4, 100: 50} {
		if got := (workload{slots: 50, groups: groups}).usableSlots(); got != want {
			t.Errorf("%d groups: got %d, want %d", groups, got, want)
		}
	}
}

func TestOrderIsBrokenByStartingBeforeThePredecessorEnds(t *testing.T) {
	for _, tc := range []struct {
		name                           string
		calls                          []call
		groups, violations, duplicates int
	}{
		{"in order", calls([3]int{0, 0, 10}, [3]int{1, 10, 20}), 1, 0, 0},
		{"overlapping", calls([3]int{0, 0, 10}, [3]int{1, 9, 20}), 1, 1, 0},
		{"swapped", calls([3]int{1, 0, 10}, [3]int{0, 10, 20}, [3]int{2, 20, 30}), 1, 1, 0},
		{"skipped", calls([3]int{0, 0, 10}, [3]int{2, 10, 20}), 1, 1, 0},
		{"groups side by side", calls([3]int{1, 0, 5}, [3]int{0, 0, 30}, [3]int{3, 5, 10}, [3]int{2, 30, 40}), 2, 0, 0},
		{"a late duplicate", calls([3]int{0, 30, 40}, [3]int{0, 0, 10}, [3]int{1, 10, 20}), 1, 0, 1},
		{"a standard queue", calls([3]int{1, 0, 10}, [3]int{0, 5, 20}), 0, 0, 0},
	} {
		if v, d := orderViolations(tc.calls, tc.groups), duplicates(tc.calls); v != tc.violations || d != tc.duplicates {
			t.Errorf("%s: got %d violations and %d duplicates, want %d and %d", tc.name, v, d, tc.violations, tc.duplicates)
		}
	}
}

func TestARunThatCheatsIsRefused(t *testing.T) {
	w := workload{slots: 2, handlerTime: time.Second}
	twoAtOnce := calls([3]int{0, 0, 10}, [3]int{1, 5, 20}, [3]int{2, 10, 20})
	for want, r := range map[string]record{
		"":                {calls: twoAtOnce, deletes: make([]time.Time, 3)},
		"deleted nothing": {calls: twoAtOnce},
		"but handled 3":   {calls: twoAtOnce, deletes: make([]time.Time, 4)},
		"3 calls at once": {calls: slices.Concat(twoAtOnce, calls([3]int{3, 6, 7})), deletes: make([]time.Time, 3)},
	} {
		err := drain{workload: w, record: r}.check()
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSustainedRateLeavesOutTheOpeningBurst(t *testing.T) {
	times := slices.Repeat([]time.Time{at(0)}, 500)
	for ms := 0; ms < 3500; ms += 100 {
		times = append(times, at(ms))
	}
	if got := sustainedRate(times); got != 10 {
		t.Errorf("got %v, want 10", got)
	}
}

func TestMedianAndWorst(t *testing.T) {
	itself := func(v float64) float64 { return v }
	for _, tc := range []struct {
		runs          []float64
		median, worst float64
	}{
		{[]float64{7}, 7, 7},
		{[]float64{90, 1, 2}, 2, 90},
		{[]float64{4, 1, 90, 2}, 3, 90},
	} {
		if m, w := median(tc.runs, itself), worst(tc.runs, itself); m != tc.median || w != tc.worst {
			t.Errorf("%v: got %v and %v, want %v and %v", tc.runs, m, w, tc.median, tc.worst)
		}
	}
	if !math.IsNaN(median(nil, itself)) || !math.IsNaN(worst(nil, itself)) {
		t.Error("no runs gave a figure")
	}
}

func TestATargetIsMetOnlyByAFigureWithinItsBound(t *testing.T) {
	for _, tc := range []struct {
		figure   float64
		relation relation
		want     string
	}{
		{1, atLeast, "met"},
		{0.75, atLeast, "**missed** by 0.25"},
		{1, atMost, "met"},
		{1.001, atMost, "**missed** by 0.00"},
		{0.5, under, "met"},
		{1, under, "**missed** by 0.00"},
		{math.NaN(), atMost, "not measured"},
	} {
		if got := (verdict{figure: tc.figure, relation: tc.relation, bound: 1, decimals: 2}).outcome(); got != tc.want {
			t.Errorf("%v %s 1: got %q, want %q", tc.figure, tc.relation, got, tc.want)
		}
	}
}

func TestOneMessageInTwentyIsSlow(t *testing.T) {
	w := workload{messages: 6000, handlerTime: 1, slowTime: 2}
	slow := slices.DeleteFunc(w.handlerTimes(), func(d time.Duration) bool { return d != w.slowTime })
	if len(slow) != 300 {
		t.Errorf("got %d slow messages, want 300", len(slow))
	}
}

func TestABodyHasItsSizeAndNumber(t *testing.T) {
	text := body(1234, bodyBytes)
	if n, err := numberOf([]byte(text[:headBytes])); n != 1234 || err != nil || len(text) != bodyBytes {
		t.Errorf("got number %d (%v) in %d bytes", n, err, len(text))
	}
}

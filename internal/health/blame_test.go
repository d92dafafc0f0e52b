package health

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// judge refuses a message, and tells the target as the engine does.
func (r *trial) judge(id string, record *Record, alone bool) Standing {
	r.wait(ms)
	standing := r.Judge(r.now, r.now, id, record, alone)
	if standing <= Doubtful {
		r.Refused(r.now, r.now, []string{id}, 0)
	}
	return standing
}

// standings refuses one message n times, and lets another pass after each.
func (r *trial) standings(id string, n int, alone bool) (got []Standing) {
	var record Record
	for range n {
		got = append(got, r.judge(id, &record, alone))
		r.pass()
	}
	return got
}

func TestMessageRefusedWhileOthersPassIsConvicted(t *testing.T) {
	r := newTrial(0)
	if got, want := r.standings("bad", minRefusals, true), []Standing{Innocent, Doubtful, Suspect, Suspect, Guilty}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got, want := r.standings("bad", minRefusals, true), []Standing{Suspect, Suspect, Suspect, Suspect, Guilty}; !slices.Equal(got, want) {
		t.Errorf("on its next receive got %v, want %v", got, want)
	}
}

func TestOnlyAHastyConvictionIsUndoneWhenASuspectPasses(t *testing.T) {
	for witnessed, want := range map[int]Standing{2: Innocent, 10: Suspect} {
		r := newTrial(0)
		equal(t, "standing", r.judge("blamed", &Record{Refusals: 10, Witnessed: witnessed, lastStart: r.now.Add(ms)}, true), Guilty)
		r.Passed(&Record{Refusals: 3, Witnessed: 2})
		equal(t, "standing on its next receive", r.judge("blamed", &Record{}, true), want)
	}
}

func TestNobodyIsConvictedForABatchsRefusal(t *testing.T) {
	equal(t, "the worst standing", slices.Max(newTrial(0).standings("one of ten", 50, false)), Suspect)
}

func TestNobodyIsConvictedWhileNothingPasses(t *testing.T) {
	r := newTrial(0)
	r.pass()
	var record Record
	for range 100 {
		equal(t, "standing", r.judge("only", &record, true), Innocent)
	}
	equal(t, "refusals alone", record.Alone, 100)
}

func TestSuspectIsNotConvictedWhileOthersAreRefused(t *testing.T) {
	r, record := newTrial(0), Record{Refusals: 10, Witnessed: 10}
	r.refuse(pauseAfter, 0)
	equal(t, "standing", r.judge("bad", &record, true), Suspect)
	r.pass()
	equal(t, "standing once they pass", r.judge("bad", &record, true), Guilty)
}

func TestConvictionClearsTheTarget(t *testing.T) {
	r, record := newTrial(0), Record{Refusals: 10, Witnessed: 10}
	r.Refused(t0, t0, []string{"bad"}, 0)
	equal(t, "standing", r.judge("bad", &record, true), Guilty)
	equal(t, "state", r.state(), "healthy")
}

func TestChanceRefusalsConvictNobody(t *testing.T) {
	for _, share := range []float64{0.05, 0.3, 0.6} {
		r, random := newTrial(0), rand.New(rand.NewPCG(1, 2))
		var slots [10]struct {
			id     string
			record Record
		}
		for call := range 50_000 {
			m := &slots[call%len(slots)]
			if m.record.Refusals == 0 {
				m.id = r.newID()
			}
			if random.Float64() >= share {
				r.wait(ms)
				r.Passed(&m.record)
				r.Accepted(r.now, r.now)
				m.record = Record{}
			} else if r.judge(m.id, &m.record, true) == Guilty {
				t.Fatalf("with %v refused at random, call %d convicted %+v", share, call, m.record)
			}
		}
	}
}

func TestRecentIDsAreBounded(t *testing.T) {
	r := newTrial(0)
	var ids recentIDs
	for range 10_001 {
		ids.add(r.newID())
	}
	equal(t, "has the 5,000th", ids.has("m5000"), false)
	equal(t, "has the 5,001st", ids.has("m5001"), true)
}

package health

import (
	"testing"
	"time"
)

func TestRefusalIsCrowdedUntilAsManyCallsPassAtOnce(t *testing.T) {
	target, now := New(0), time.Now()
	target.TookAtOnce(now.Add(-time.Second), 5)
	var record Record
	target.Judge(now, now, "a", &record, true)
	for i, step := range []struct {
		took, refusedAs int
		want            bool
	}{
		{1, 1, false},
		{1, 2, true},
		{3, 2, false},
		{3, 4, true},
		{mostCompany, 100, false},
	} {
		target.TookAtOnce(now.Add(time.Second), step.took)
		if got := target.Crowded(&record, step.refusedAs); got != step.want {
			t.Errorf("step %d, %+v: got %v", i, step, got)
		}
	}
}

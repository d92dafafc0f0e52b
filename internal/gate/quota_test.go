package gate

import (
	"testing"
	"time"
)

func TestQuotaFollowsWhatWasAnnounced(t *testing.T) {
	at := func(seconds int) time.Time { return time.Unix(int64(1000+seconds), 0) }
	type answer struct{ started, ended, left, resetAt int } // a resetAt of 0 announces nothing
	for name, tc := range map[string]struct {
		answers []answer
		running int
		want    time.Time
	}{
		"calls are left":                {[]answer{{0, 1, 3, 60}}, 2, time.Time{}},
		"those under way may use them":  {[]answer{{0, 1, 3, 60}}, 3, at(60)},
		"and the next window's too":     {[]answer{{0, 1, 3, 10}}, 4, at(11)},
		"an answer that was overtaken":  {[]answer{{0, 1, 0, 60}, {0, 2, 1, 60}}, 0, at(60)},
		"a bucket that has refilled":    {[]answer{{0, 1, 0, 60}, {1, 2, 1, 60}}, 0, time.Time{}},
		"a silent call is charged":      {[]answer{{0, 1, 1, 60}, {1, 2, 0, 0}}, 0, at(60)},
		"silence after the reset":       {[]answer{{0, 1, 0, 60}, {60, 61, 0, 0}}, 5, time.Time{}},
		"a call that outlasts a window": {[]answer{{0, 5, 0, 6}}, 0, time.Time{}},
	} {
		var q quota
		for _, a := range tc.answers {
			announced := Announcement{a.left, at(a.resetAt)}
			if a.resetAt == 0 {
				announced = Announcement{}
			}
			q.ended(at(a.ended), at(a.started), announced)
		}
		if got := q.startAt(tc.running, at(2)); !got.Equal(tc.want) {
			t.Errorf("%s: got %v, want %v", name, got, tc.want)
		}
	}
}

func TestStrictestAnnouncementCounts(t *testing.T) {
	soon, late := time.Unix(1, 0), time.Unix(2, 0)
	var got Announcement
	for _, a := range []Announcement{{5, late}, {1, soon}, {1, late}, {1, soon}, {2, late}} {
		got = got.Stricter(a)
	}
	if want := (Announcement{1, late}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

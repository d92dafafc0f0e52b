package memory

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestARouteGetsWhatTheOthersLeave(t *testing.T) {
	b := New(100)
	busy, other := b.Open(), b.Open()
	for _, step := range []struct {
		other Use
		want  int
	}{
		{Use{}, 100},
		{Use{Held: 10, Reserved: 20}, 70},
		{Use{Held: 10, Pressed: true}, 50},
		{Use{Held: 80, Pressed: true}, 20},
		{Use{}, 100},
	} {
		other.Update(step.other)
		if got := busy.Update(Use{Held: 5, Pressed: true}); got != step.want {
			t.Errorf("beside %+v, the limit is %d, want %d", step.other, got, step.want)
		}
	}
}

func TestPayloadsWaitForRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		account := New(100).Open()
		ctx := account.Context(t.Context())
		release, err := Hold(ctx, 150) // the only one may be of any size
		if limit := account.Update(Use{}); err != nil || limit != -50 {
			t.Fatalf("the limit is %d, with the error %v", limit, err)
		}
		short, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		if _, err := Hold(short, 1); err == nil {
			t.Error("a second payload was let past the budget")
		}
		began := time.Now()
		time.AfterFunc(time.Minute, release)
		if _, err := Hold(ctx, 60); err != nil || time.Since(began) != time.Minute {
			t.Errorf("it got room after %v, with the error %v", time.Since(began), err)
		}
	})
}

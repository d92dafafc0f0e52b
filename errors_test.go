package poller_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/cycle"
)

func TestAnErrorsMarksShowThroughWrapping(t *testing.T) {
	type marks struct {
		permanent, unavailable, delayed bool
		delay                           time.Duration
	}
	cause := errors.New("boom")
	for _, c := range []struct {
		err  error
		want marks
	}{
		{nil, marks{}},
		{cause, marks{}},
		{poller.Permanent(nil), marks{permanent: true}},
		{fmt.Errorf("ship: %w", poller.Unavailable(cause)), marks{unavailable: true}},
		{poller.RetryAfter(0), marks{delayed: true}},
		{poller.Unavailable(errors.Join(cause, poller.RetryAfter(time.Minute))), marks{unavailable: true, delayed: true, delay: time.Minute}},
	} {
		got := marks{permanent: poller.IsPermanent(c.err), unavailable: poller.IsUnavailable(c.err)}
		if got.delay, got.delayed = poller.DelayOf(c.err); got != c.want {
			t.Errorf("%v: got %+v, want %+v", c.err, got, c.want)
		}
	}
}

func TestStopReasonsAreTheEngines(t *testing.T) {
	for public, engine := range map[string]cycle.StopReason{
		poller.StopIdle: cycle.StopIdle, poller.StopDeadline: cycle.StopDeadline,
		poller.StopMaxMessages: cycle.StopMaxMessages, poller.StopMaxDuration: cycle.StopMaxDuration,
		poller.StopInactive: cycle.StopInactive, poller.StopUnavailable: cycle.StopUnavailable,
		poller.StopCanceled: cycle.StopCanceled, poller.StopError: cycle.StopError,
	} {
		if public != string(engine) {
			t.Errorf("the constant is %q, and the report would say %q", public, engine)
		}
	}
}

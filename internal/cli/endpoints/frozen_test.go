package endpoints

import (
	"bytes"
	"context"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"
)

// Lambda freezes a function once its run has ended, whatever is under way.
func TestAReadingThatWasFrozenCountsForNothing(t *testing.T) {
	for name, thawed := range map[string]func() (*version, error){
		"it times out":         func() (*version, error) { return nil, context.DeadlineExceeded },
		"it gives an old text": func() (*version, error) { return &version{}, nil },
	} {
		synctest.Test(t, func(t *testing.T) {
			var log bytes.Buffer
			fresh, loads := &version{}, make(chan func() (*version, error), 1)
			l := &reloader{logger: slog.New(slog.NewTextHandler(&log, nil)), load: func(context.Context, *version) (*version, error) { return (<-loads)() }}
			l.good.Store(fresh)

			thaw := make(chan struct{})
			loads <- func() (*version, error) { <-thaw; return thawed() }
			l.atOnce()
			time.Sleep(5 * time.Minute)

			loads <- func() (*version, error) { return fresh, nil }
			_, err := l.latest(t.Context())
			close(thaw)
			synctest.Wait()
			if err != nil || len(loads) > 0 || l.atOnce() != fresh || log.Len() > 0 {
				t.Errorf("%s: error %v, %d readings not made, log %q", name, err, len(loads), &log)
			}
		})
	}
}

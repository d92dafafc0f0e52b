package share

import (
	"context"
	"time"

	"github.com/poller/poller/internal/gate"
)

const callTimeout = 3 * time.Second

// A table is a limit's item, as far as one process has seen it. It says when that cannot be reached.
type table struct {
	cfg   Config
	limit *gate.Shared
	watch watch

	written     bool  // so the settings are right
	mistake     error // that showed before then
	unreachable bool
}

func (t *table) beginRun() {
	t.mistake = nil
	t.limit.SetVerified(t.written, nil)
}

// tried lets the routes receive, or fails them.
func (t *table) tried() { t.limit.SetVerified(true, t.mistake) }

func (t *table) read(ctx context.Context) (ok bool) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return t.answered(t.cfg.Store.Read(ctx, t.cfg.Table, t.cfg.Limit))
}

func (t *table) write(ctx context.Context, id, entry string, stale map[string]string) (ok bool) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if ok = t.answered(t.cfg.Store.Write(ctx, t.cfg.Table, t.cfg.Limit, id, entry, stale)); ok {
		t.written, t.mistake = true, nil
	}
	return ok
}

func (t *table) answered(texts map[string]string, err error) (ok bool) {
	switch {
	case err == nil:
		if t.watch.see(time.Now(), texts); t.unreachable {
			t.cfg.Logger.Info("the limit's table can be reached again")
		}
	case !t.written && t.cfg.IsMistake(err):
		t.mistake = err
		return false
	case !t.unreachable:
		t.cfg.Logger.Warn("the limit's table cannot be reached: the process keeps its last share, or waits if it has none", "error", err.Error())
	}
	t.unreachable = err != nil
	return err == nil
}

// Package endpoints sends each message to the HTTP endpoint of its key. The table
// of endpoints is a file or a secret, which is read again while it is in use.
package endpoints

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/httpshare"
	"github.com/poller/poller/internal/settings"
	"github.com/poller/poller/target"
)

// A Config describes a [Table].
type Config struct {
	// From is a secret's ARN, or else a file's path. A relative one starts at Dir.
	From, Dir string
	// HTTP is the route's settings, which are each entry's defaults. It has no URL.
	HTTP   target.HTTPConfig
	Pool   *httpshare.Pool
	Logger *slog.Logger

	warned *atomic.Bool // outlasts the versions of the table
}

// A Table is a route's endpoints, by key.
type Table struct{ reloader *reloader }

// New checks cfg, and reads nothing. Its errors are [settings.Error] and [target.ConfigError].
func New(cfg Config) (*Table, error) {
	errs := append(checkDefaults(cfg), checkFrom(cfg.From))
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	cfg.warned = new(atomic.Bool)
	return &Table{&reloader{load: newLoader(cfg).load, logger: cfg.Logger}}, nil
}

// Ready is a [poller.Route]'s Ready. It fails only while there has been no good table.
func (t *Table) Ready(ctx context.Context) error {
	if _, err := t.reloader.latest(ctx); err != nil {
		return settings.HTTPEndpoints.Wrong(err)
	}
	return nil
}

// Handle is a [poller.Handler]. It refuses a key that has no entry, as one may be on its way.
func (t *Table) Handle(ctx context.Context, msg poller.Message) error {
	e, err := t.entry(ctx, msg.Key)
	if err != nil {
		return poller.Unavailable(err)
	}
	return e.target().Handle(ctx, msg)
}

// ConfigOf describes a key's endpoint.
func (t *Table) ConfigOf(ctx context.Context, key string) (target.HTTPConfig, error) {
	e, err := t.entry(ctx, key)
	if err != nil {
		return target.HTTPConfig{}, err
	}
	return e.own.config(), nil
}

func (t *Table) entry(ctx context.Context, key string) (entry, error) {
	v, err := t.reloader.recent(ctx)
	if err != nil {
		return entry{}, settings.HTTPEndpoints.Wrong(err)
	}
	e, ok := v.entries[key]
	switch {
	case ok:
		return e, nil
	case key == "":
		return entry{}, fmt.Errorf("no endpoint for the blank key: the message lacks the field that %s names", settings.Key.Name)
	}
	return entry{}, fmt.Errorf("no endpoint for the key %s in %s", quoteKey(key), settings.HTTPEndpoints.Name)
}

// Rate is a [poller.Route]'s KeyRateFunc. It never waits.
func (t *Table) Rate(key string) poller.Rate {
	if v := t.reloader.atOnce(); v != nil {
		return v.entries[key].rate
	}
	return poller.Rate{}
}

// Len is the number of entries in use.
func (t *Table) Len() int {
	if v := t.reloader.good.Load(); v != nil {
		return len(v.entries)
	}
	return 0
}

// quoteKey escapes and shortens a key, which a message's sender picks.
func quoteKey(key string) string { return fmt.Sprintf("%.80q", key) }

package endpoints

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/cli/routesfile"
	"github.com/poller/poller/internal/settings"
	"github.com/poller/poller/target"
)

// unlimited is the highest rate that can be set. Zero would mean the route's rate for each key.
var unlimited = poller.Rate{Messages: 100_000, Per: time.Second}

// An entry is one key's endpoint.
type entry struct {
	rate poller.Rate
	own  *own
	// target is made at its first use, as most of a large table is idle.
	target func() *target.HTTP
}

// own is what an entry makes of the route's settings.
type own struct {
	defaults        *target.HTTPConfig
	url, signingKey string
	headers         map[string]string
}

func (o *own) config() target.HTTPConfig {
	cfg := *o.defaults
	cfg.URL, cfg.SigningKey, cfg.Headers = o.url, o.signingKey, o.headers
	return cfg
}

// newEntry checks all that a target would, and makes no request. As in a routes
// file, a blank value wins over the route's.
func newEntry(ctx context.Context, e routesfile.Endpoint, defaults *target.HTTPConfig) (entry, error) {
	given := func(s *settings.Setting) bool { return e.Values[s.Name].Key != "" }
	r := settings.NewReader(func(name string) string { return e.Values[name].Text })
	o := &own{defaults, settings.Target.Read(r), defaults.SigningKey, defaults.Headers}
	if given(settings.HTTPSigningKey.Setting) {
		o.signingKey = settings.HTTPSigningKey.Read(r)
	}
	if given(settings.HTTPHeaders.Setting) {
		o.headers = overlay(o.headers, settings.HTTPHeaders.Read(r))
	}
	var rate poller.Rate
	if given(settings.RateLimit.Setting) {
		rate = cmp.Or(poller.Rate(settings.RateLimit.Read(r)), unlimited)
	}
	if err := cmp.Or(r.Err(), checkURL(o.url)); err != nil {
		return entry{}, blame(e, err)
	}
	cfg := o.config()
	cfg.SuccessAnswer, cfg.UnavailableAnswer, cfg.PermanentAnswer = "", "", "" // the route's, which need no check for each entry
	t, err := target.NewHTTP(cfg)
	if err == nil {
		err = t.Ready(context.WithoutCancel(ctx)) // fills in the secret, which has been read
	}
	if err != nil {
		return entry{}, blame(e, err)
	}
	return entry{rate, o, sync.OnceValue(func() *target.HTTP {
		t, _ := target.NewHTTP(o.config()) // it has been checked
		return t
	})}, nil
}

func checkURL(text string) error {
	switch {
	case text == "":
		return settings.Target.Wrong(errors.New("not set; give an http(s) URL"))
	case settings.IsQueueURL(text, settings.QueueRef{}, func() string { return "" }):
		return settings.Target.Wrong(errors.New("is a queue's URL, and an endpoint can only be HTTP"))
	}
	return nil
}

// overlay returns the entry's headers, and the route's of other names. A blank leaves none.
func overlay(ofRoute, ofEntry map[string]string) map[string]string {
	if len(ofEntry) == 0 || len(ofRoute) == 0 {
		return ofEntry
	}
	headers := maps.Clone(ofRoute)
	for name := range ofEntry {
		maps.DeleteFunc(headers, func(other, _ string) bool { return strings.EqualFold(name, other) })
	}
	maps.Copy(headers, ofEntry)
	return headers
}

// blame gives the first fault in err its line, and its setting as the entry spells it.
func blame(e routesfile.Endpoint, err error) error {
	bad, ok := errors.AsType[*settings.Error](err)
	if field, isField := errors.AsType[*target.ConfigError](err); isField {
		bad, ok = &settings.Error{Setting: cmp.Or(settings.OfField[target.HTTPConfig](field.Field), settings.Target.Setting), Err: field.Err}, true
	}
	if !ok {
		return fmt.Errorf("%s: %s: %w", e.Place, quoteKey(e.Key), err)
	}
	value := cmp.Or(e.Values[bad.Setting.Name], routesfile.Value{Key: bad.Setting.Flag(), Place: e.Place})
	return fmt.Errorf("%s: %s: %s: %w", value.Place, quoteKey(e.Key), value.Key, bad.Err)
}

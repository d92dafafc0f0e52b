package poller

import (
	"cmp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller/internal/placeholder"
	"github.com/poller/poller/internal/settings"
)

// maxKeyBytes bounds the memory of the keys that a route remembers.
const maxKeyBytes = 256

func (r Route) keyed() bool { return r.Key != "" || r.KeyFunc != nil }

// keyOf returns nil for a route without keys. A key that is too long, or whose function panics, is blank.
func (a adapter) keyOf() func(string, *types.Message) string {
	if !a.route.keyed() {
		return nil
	}
	of := a.route.KeyFunc
	if of == nil {
		fields, _ := placeholder.ParseKey(a.route.Key) // it has been checked
		of = func(m Message) string {
			return fields.Of(&placeholder.Message{ID: m.ID, Group: m.Group, Body: m.Body, Attributes: m.Attributes})
		}
	}
	return func(queueARN string, raw *types.Message) (key string) {
		_ = guard(func() error {
			key = of(a.message(raw, queueARN))
			return nil
		})
		if len(key) > maxKeyBytes {
			return ""
		}
		return strings.Clone(key) // part of a body would keep all of it in memory
	}
}

func (r Route) keySpacing(key string) time.Duration {
	var own Rate
	if r.KeyRateFunc != nil {
		_ = guard(func() error {
			own = r.KeyRateFunc(key)
			return nil
		})
	}
	return cmp.Or(settings.Rate(own).Spacing(), settings.Rate(r.KeyRateLimit).Spacing())
}

package gate

import (
	"cmp"
	"maps"
	"time"
)

const (
	// It takes manyKeys that are refused in a row to stall a route: a few may be down by themselves.
	manyKeys = 10
	// lately is for how long a key's traffic counts when slots are shared out.
	lately = time.Minute
	// idleKeys are remembered, beside those in use.
	idleKeys = 10_000
)

// KeyConfig is what the user set for each key.
type KeyConfig struct {
	// Spacing is the time between the starts of a key's messages; zero is no limit.
	Spacing func(key string) time.Duration
	// Slots is the most calls of one key at once; 0 leaves it to [Keys.HasSlot].
	Slots int
	// InUse reports whether a key has messages, held or kept.
	InUse func(key string) bool
}

// Keys are the gates that a route's calls pass: the route's, and that of their key.
// A key's gate judges its messages. The route's hears only of what no key explains.
//
// A route without keys has a single [Key], whose gate is the route's.
type Keys struct {
	route *Gate
	cfg   *KeyConfig // nil without keys
	sole  *Key

	byName   map[string]*Key
	forgetAt int // the count of keys at which some are forgotten
	records  records
	began    time.Time

	// newest is the key of the last message to arrive. otherAt is when one of another key last did.
	newest            string
	newestAt, otherAt time.Time
	quickAt           time.Time // when a key that is not slow last ended a call
	refused           []refusal // of the last few keys, oldest first
}

// NewKeys takes a route's gate, and nil if the route has no keys.
func NewKeys(route *Gate, cfg *KeyConfig) *Keys {
	if cfg == nil {
		return &Keys{route: route, sole: &Key{Gate: route}}
	}
	route.keyed = true
	return &Keys{route: route, cfg: cfg, byName: map[string]*Key{}, forgetAt: idleKeys, records: records{}}
}

// Keyed reports whether the route has keys.
func (ks *Keys) Keyed() bool { return ks.cfg != nil }

// Begin starts a run for each key.
func (ks *Keys) Begin(now time.Time) {
	ks.began = now
	for _, k := range ks.byName {
		k.Begin(now, Run{})
	}
}

// Get returns a key's gate.
func (ks *Keys) Get(now time.Time, name string) *Key {
	if ks.sole != nil {
		return ks.sole
	}
	k := ks.byName[name]
	if k == nil {
		ks.forget(now)
		k = ks.newKey(now, name)
		ks.byName[name] = k
	}
	if now.Sub(k.askedAt) >= time.Second {
		k.askedAt = now
		k.limit.respace(ks.cfg.Spacing(name), k.LastStart())
	}
	return k
}

func (ks *Keys) newKey(now time.Time, name string) *Key {
	route := ks.route.cfg
	g := New(Config{
		Spacing: ks.cfg.Spacing(name), ReceiveSize: route.ReceiveSize, CallSize: 1, Slots: min(cmp.Or(ks.cfg.Slots, route.Slots), route.Slots),
		OutageFailures: max(route.OutageFailures/manyKeys, min(route.OutageFailures, stallAfter)),
	})
	g.records = ks.records
	g.Begin(ks.began, Run{})
	return &Key{Gate: g, Name: name, askedAt: now}
}

// forget keeps memory flat. It drops the ordinary keys first, and the others only if they are too many.
func (ks *Keys) forget(now time.Time) {
	if len(ks.byName) < ks.forgetAt {
		return
	}
	idle := func(name string, k *Key) bool { return k.running == 0 && !ks.cfg.InUse(name) }
	maps.DeleteFunc(ks.byName, func(name string, k *Key) bool { return k.ordinary(now) && idle(name, k) })
	if len(ks.byName) > idleKeys {
		maps.DeleteFunc(ks.byName, idle)
	}
	ks.forgetAt = len(ks.byName) + idleKeys/2
}

// Arrived takes a new message's key.
func (ks *Keys) Arrived(now time.Time, k *Key) {
	if k.Name != ks.newest {
		ks.newest, ks.otherAt = k.Name, ks.newestAt
	}
	ks.newestAt = now
}

// HasSlot reports whether a key may take one of the free slots. With none free, it
// reports whether the key may take the next.
//
// A key starts a call only while it holds fewer slots than are free, unless it is the
// only key, and has been timed. Slow keys together leave a fifth of the slots to quick ones.
func (ks *Keys) HasSlot(now time.Time, k *Key, free int) bool {
	if ks.sole != nil {
		return true
	}
	free = max(free, 1)
	alone := k.Name == ks.newest && now.Sub(ks.otherAt) >= lately && k.callTime > 0
	switch {
	case k.running >= k.Slots(k.cfg.Slots):
		return false
	case ks.Lags(now, k) && free <= (ks.route.cfg.Slots+3)/5:
		return false
	}
	return ks.cfg.Slots > 0 || k.running < free || alone
}

// Lags reports whether a key is slow, where others lately have not been.
func (ks *Keys) Lags(now time.Time, k *Key) bool { return k.slow() && now.Sub(ks.quickAt) < lately }

// Ration says how many of a key's lanes are worth holding.
func (ks *Keys) Ration(k *Key) Ration {
	slots := k.Slots(min(cmp.Or(ks.cfg.Slots, (ks.route.cfg.Slots+1)/2), k.cfg.Slots))
	return newRation(max(k.Gap(), ks.route.limit.gap, ks.route.pace.gap(), ks.route.outlook().gap, cmp.Or(k.callTime/time.Duration(slots), untimedTurn)), slots)
}

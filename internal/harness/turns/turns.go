// Package turns makes a test in a synctest bubble replay. Virtual time orders instants,
// and Go orders what happens within one at random. So whatever touches shared state
// first waits for its turn.
package turns

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sync"
	"testing/synctest"
)

// A Giver gives turns one at a time, each when all else has come to rest, in an order that a seed decides.
type Giver struct {
	random *rand.Rand
	asked  chan struct{}

	mu      sync.Mutex
	waiting []turn
}

type turn struct {
	name  string
	given chan struct{}
}

// New gives turns until Stop is called.
func New(seed uint64) *Giver {
	g := &Giver{random: rand.New(rand.NewPCG(seed, 0)), asked: make(chan struct{}, 1)}
	go func() {
		for range g.asked {
			for given := true; given; given = g.give() {
				synctest.Wait()
			}
		}
	}()
	return g
}

// Stop ends the giving. No turn may be awaited after it.
func (g *Giver) Stop() { close(g.asked) }

// Await takes a name that is the same in every play. Those who share one must be interchangeable.
func (g *Giver) Await(name string) {
	mine := turn{name, make(chan struct{})}
	g.mu.Lock()
	i, _ := slices.BinarySearchFunc(g.waiting, name, func(other turn, name string) int { return cmp.Compare(other.name, name) })
	g.waiting = slices.Insert(g.waiting, i, mine)
	g.mu.Unlock()
	select {
	case g.asked <- struct{}{}:
	default:
	}
	<-mine.given
}

// give reports whether anything was waiting.
func (g *Giver) give() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.waiting) == 0 {
		return false
	}
	i := g.random.IntN(len(g.waiting))
	close(g.waiting[i].given)
	g.waiting = slices.Delete(g.waiting, i, i+1)
	return true
}

package sim

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sync"
	"testing/synctest"
)

// Virtual time orders instants, and Go orders what happens within one at random. So
// whatever touches the world first waits for its turn. Turns are given one at a time,
// each when all else has come to rest, in an order that a seed decides.
type turns struct {
	random *rand.Rand
	asked  chan struct{}

	mu      sync.Mutex
	waiting []turn
}

type turn struct {
	name  string
	given chan struct{}
}

// giveTurns goes on until stop is called.
func giveTurns(seed uint64) *turns {
	t := &turns{random: rand.New(rand.NewPCG(seed, 0)), asked: make(chan struct{}, 1)}
	go func() {
		for range t.asked {
			for given := true; given; given = t.give() {
				synctest.Wait()
			}
		}
	}()
	return t
}

func (t *turns) stop() { close(t.asked) }

// await takes a name that is the same in every play. Those who share one must be interchangeable.
func (t *turns) await(name string) {
	mine := turn{name, make(chan struct{})}
	t.mu.Lock()
	i, _ := slices.BinarySearchFunc(t.waiting, name, func(other turn, name string) int { return cmp.Compare(other.name, name) })
	t.waiting = slices.Insert(t.waiting, i, mine)
	t.mu.Unlock()
	select {
	case t.asked <- struct{}{}:
	default:
	}
	<-mine.given
}

// give reports whether anything was waiting.
func (t *turns) give() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.waiting) == 0 {
		return false
	}
	i := t.random.IntN(len(t.waiting))
	close(t.waiting[i].given)
	t.waiting = slices.Delete(t.waiting, i, i+1)
	return true
}

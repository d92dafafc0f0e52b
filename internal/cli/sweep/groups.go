package sweep

import (
	"slices"

	"github.com/poller/poller/internal/queue"
)

// maxIdleLooks is how often a short answer must show nothing new to be the whole group.
const maxIdleLooks = 3

// A look is the messages of one FIFO group in one answer from SQS: its head.
type look struct {
	entries  []*entry
	chosen   int // of them, for Handle
	newcomer bool
	// last is set if the answer ended with this group, which may have cut it
	// short, and alone if it held no other.
	last, alone bool
}

// A group is a FIFO group of which messages may be held.
type group struct {
	look
	// blocked is set once a message stays that no later one may overtake.
	blocked bool
	// idleLooks counts the answers that held this group alone, since it last showed something new.
	idleLooks int
}

// locked reports whether held messages may hide others.
func (g *group) locked() bool {
	return (g.last || g.chosen > 0) && !g.newcomer && g.holds()
}

func (g *group) holds() bool {
	return slices.ContainsFunc(g.entries, func(e *entry) bool { return e.lease != nil })
}

// worthReopening reports whether releasing the group would show more of it. SQS
// fills an answer with one group and then the next, and gives no more of a group
// while any of it is held. So there is more to see if another group took up room
// in the answer, if the answer was short, or if some of the head is now deleted.
func (g *group) worthReopening(deletes bool) bool {
	shortened := deletes && g.chosen > 0 && !g.blocked
	cut := g.last && (!g.alone || g.idleLooks < maxIdleLooks && len(g.entries) < queue.MaxBatch)
	return g.locked() && (shortened || cut)
}

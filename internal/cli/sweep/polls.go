package sweep

import (
	"time"

	"github.com/poller/poller/internal/queue"
)

const (
	// pollWait is short because a stop waits for the open polls.
	pollWait = time.Second
	// More open polls would be faster on a slow link, and hold more bodies.
	maxOpenPolls = 16
	// An empty answer can be false, so it takes several to end a sweep: more of
	// them while SQS's count says that messages are missing.
	dryPollsWhenComplete = 2
	dryPollsWhenShort    = 6
	// maxFruitless ends a sweep of a queue so busy that newcomers fill every answer.
	maxFruitless = 30 * time.Second
)

// A planner decides how many polls to have open, and when there is no more to find.
type planner struct {
	missing   int // by SQS's count at the start; below zero if that was too low
	open      int
	width     int
	fullSince time.Time // of the backlog
	// dry is set from a poll that found nothing until there is reason to try again.
	dry bool

	epoch int // counts the changes that could bring more messages into view
	// The polls of this epoch that found nothing, and when the first began.
	dryPolls int
	drySince time.Time
	// fruitless is how long this epoch has polled without a find, up to countedUntil.
	// A full batch of newcomers or repeats adds to it, but does not show that the
	// queue is dry. Time without a poll, as while slow sends go on, shows nothing.
	fruitless    time.Duration
	countedUntil time.Time
}

// A poll is what the planner knew when it opened one.
type poll struct {
	began time.Time
	epoch int
}

// wants reports whether to open another poll. While work is under way a dry
// queue is left alone, since that work may be what locks its groups.
func (p *planner) wants(working bool) bool {
	switch {
	case p.dry, p.missing == 0:
		return !working && p.open == 0
	case p.missing < 0:
		return p.open < max(p.width, 1)
	}
	return p.open < max(min(p.width, (p.missing+queue.MaxBatch-1)/queue.MaxBatch), 1)
}

func (p *planner) start(now time.Time) poll {
	p.open++
	return poll{now, p.epoch}
}

// done takes how many messages a poll received, and how many of them were finds.
func (p *planner) done(now time.Time, ended poll, received, found int) {
	p.open--
	p.missing -= found
	if found > 0 {
		p.width = min(max(p.width, 1)+1, maxOpenPolls)
		p.changed()
		return
	}
	if ended.epoch != p.epoch {
		p.width /= 2
		return
	}
	p.fruitless += min(now.Sub(ended.began), now.Sub(p.countedUntil)) // polls overlap
	p.countedUntil = now
	if received == queue.MaxBatch {
		p.dryPolls = 0
		return
	}
	if p.dryPolls == 0 {
		p.drySince = ended.began
	}
	p.dryPolls++
	p.dry, p.width = true, p.width/2
}

// changed makes earlier empty answers count for nothing.
func (p *planner) changed() {
	p.epoch++
	p.dry, p.dryPolls, p.fruitless = false, 0, 0
}

// watchBacklog opens fewer polls once they have been ahead of the work for a
// while. A moment of it only means that several answers came together.
func (p *planner) watchBacklog(now time.Time, full bool) {
	switch {
	case !full:
		p.fullSince = time.Time{}
	case p.fullSince.IsZero():
		p.fullSince = now
	case now.Sub(p.fullSince) >= pollWait:
		p.width, p.fullSince = p.width/2, now
	}
}

// finished reports whether there is no more to find.
func (p *planner) finished(now time.Time) bool {
	enough := dryPollsWhenComplete
	if p.missing != 0 {
		enough = dryPollsWhenShort
	}
	// A trickle of newcomers ends polls early, so time counts too. A server's
	// timer may run a little short.
	return p.dryPolls >= enough && now.Sub(p.drySince) >= time.Duration(enough)*pollWait*9/10 || p.fruitless >= maxFruitless
}

package cycle

import "time"

// A pollResult is how a poll that brought messages went.
type pollResult struct {
	full   bool
	ample  bool // over half full: a deep queue does not always fill a batch
	waited bool // the queue had nothing at first
	// hiddenAt is the earliest that SQS may have handed the messages out.
	hiddenAt time.Time
}

// brisk reports whether the queue seems to have plenty more.
func (r pollResult) brisk() bool { return r.ample && !r.waited }

// A flow is how freely SQS has been giving messages, and so how many polls are worth having open.
type flow struct {
	// width is how many polls may be open. It grows with each brisk answer.
	width int
	// inARow counts brisk answers since the queue last seemed drained.
	inARow int
	// replacements counts the polls that brought messages in this turn. Each may be
	// followed by a new one, even while others hang.
	replacements int
	shallow      bool // the next poll may well have to wait
}

// found takes an answer with messages. caughtUp says that polls will now pause, and
// trickles that messages arrive one by one. The width grows to no more than widest.
func (f *flow) found(r pollResult, caughtUp, trickles bool, widest int) (brisk bool) {
	f.shallow = r.waited && !r.full
	if f.inARow++; !r.brisk() || caughtUp {
		f.inARow = 0
	}
	if trickles && !r.full {
		f.width = 1
		return false
	}
	if f.replacements++; r.brisk() {
		f.width = min(f.width+1, widest)
	}
	return r.brisk()
}

// foundNothing takes an empty answer. open counts the other polls.
func (f *flow) foundNothing(open int) {
	f.width, f.shallow, f.inARow = max(min(f.width-1, open), 1), true, 0
}

func (f *flow) pollStarted() { f.replacements-- }

func (f *flow) endTurn() { f.replacements = 0 }

// maxOpenPolls bounds the polls that are open at once. Each may find the queue empty
// in the end, so beyond those that fill the slots they are earned: one for every
// sixteen batches that the queue has given or is known to hold.
func maxOpenPolls(concurrency, batchSize, batches int) int {
	const maxEarned = 32
	return ceilDiv(concurrency, batchSize) + min(batches/16, maxEarned)
}

package sweep

import "fmt"

// nearInFlightLimit is where SQS's limit of "about 120,000" may begin to tell.
const nearInFlightLimit = 110_000

// A Result counts messages, each once however often SQS gave it.
type Result struct {
	// Seen is those that were there at the start, and Matched those of them that the filter chose.
	Seen, Matched int
	// Handled and Failed say what Handle made of them.
	Handled, Failed int
	// Behind is those that matched, but would have overtaken one that stays.
	Behind int
	// Undeleted is those that were handled, and could not be deleted. It is set at the end.
	Undeleted int
	// Newcomers arrived after the start, and were left alone.
	Newcomers int
	// Locked is set if a FIFO group may have had more behind what was held.
	Locked bool
	// Held is how many were hidden when the looking ended.
	Held int
	// LastError is the last cause of an Undeleted, or else of a Failed.
	LastError error
	// Stopped is set if the sweep did not get to its end.
	Stopped bool
}

// Done counts the messages that were seen and wait for nothing more.
func (r Result) Done() int { return r.Seen - r.Matched + r.Behind + r.Handled + r.Failed }

// Notes says, a sentence each, what a sweep could not see or left alone.
func (q *Queue) Notes(r Result) (notes []string) {
	note := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	hidden := q.InFlight + q.Delayed
	unseen := q.Depth + hidden - r.Seen
	if r.Stopped {
		note("Stopped early, having seen %d of about %d.", r.Seen, q.Depth+hidden)
		return notes
	}
	if hidden = min(hidden, unseen); hidden > 0 {
		note("Not seen: about %d that were delayed or in flight at the start.", hidden)
		unseen -= hidden
	}
	switch {
	case unseen <= 0:
	case r.Held+q.InFlight >= nearInFlightLimit:
		note("Not seen: about %d past SQS's limit on messages in flight.", unseen)
	case r.Locked:
		note("Not seen: about %d further back in their FIFO groups. SQS shows at most the first ten of a group, until those are deleted.", unseen)
	default:
		note("Not seen: about %d that SQS counted but did not give out. Its count may be old, another reader may have them, an answer was lost, or its limit on messages in flight was reached.", unseen)
	}
	if r.Newcomers > 0 {
		note("Left alone: %d that arrived after the start.", r.Newcomers)
	}
	return notes
}

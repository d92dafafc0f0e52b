package pollertest

import (
	"context"
	"time"
)

// Call describes one request to [Config.Intercept] and [Config.Observe].
//
// Observe also gets two things that SQS does unasked, as the actions
// "DeadLetter" and "Expire".
type Call struct {
	Action  string          // such as "ReceiveMessage"
	Queue   string          // the queue's name; empty for PutMetricData
	Time    time.Time       // when the hook was called
	Context context.Context // the caller's, whose values can tell callers apart
	Entries []Entry         // of a send, delete or visibility change, batched or not

	// What a receive asked for; zero where it named nothing.
	Max        int
	Wait       time.Duration
	Visibility time.Duration
	AttemptID  string

	// The result, which only Observe sees.
	Fault        Fault     // what Intercept returned, and what a shallow queue added
	Code         string    // the error code, if the whole call was refused
	Canceled     bool      // the caller gave up before the call took effect
	Messages     []Message // what a receive delivered
	Replayed     bool      // Messages repeats an earlier receive with this AttemptID
	DeadLettered []string  // ids of the messages that a "DeadLetter" moved
	Expired      []string  // ids of the messages that an "Expire" dropped
}

// Entry is one message's part of a [Call].
type Entry struct {
	MessageID  string        // what the handle resolves to; for a send, set once accepted
	Group      string        // empty once the message is gone
	Visibility time.Duration // the timeout that a visibility change asked for

	// The result, which only Observe sees. An entry was accepted if neither it
	// nor its call has a Code, and the call was not canceled.
	Code string
	// Applied says that the message really was deleted, changed or enqueued.
	// SQS also accepts repeated sends and some stale handles, to no effect.
	Applied bool
}

// Fault says how a request goes wrong. The zero value leaves it alone.
type Fault struct {
	// Code and Status refuse the call with that error code, such as
	// "ThrottlingException" or "AccessDenied", and HTTP status. Either is
	// enough: the other gets a fitting default.
	Code   string
	Status int

	// Delay passes before the call takes effect.
	Delay time.Duration
	// Hang withholds the answer until the caller gives up. The call has no
	// effect, unless LoseReply is set too.
	Hang bool
	// LoseReply lets the call take effect, then breaks the connection.
	LoseReply bool

	// Entries fails entries of the call, by their index in [Call.Entries].
	Entries map[int]EntryFault

	// Empty makes a receive sit out its wait and return nothing.
	Empty bool
	// Limit, if above zero, is the most messages that a receive returns.
	Limit int
	// Duplicate makes a receive on a standard queue that may return two or more
	// messages return its first one twice. Only the later handle is good.
	Duplicate bool
	// Redeliver makes a receive on a standard queue return a message that is in
	// flight, if there is one. Its earlier handle is no longer good.
	Redeliver bool
}

// EntryFault fails one entry of a batch, or the whole of an unbatched call.
type EntryFault struct {
	Code        string // "InternalError" if empty
	SenderFault bool
}

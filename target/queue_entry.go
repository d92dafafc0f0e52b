package target

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/queue"
)

// movesName is the attribute that counts a message's moves, or else the field
// of its trace header that does.
const movesName = "PollerMoves"

// maxTraceLength is the longest trace header that SQS is said to take.
const maxTraceLength = 256

var movesInTrace = regexp.MustCompile(`;` + movesName + `=(\d+)`)

func traceHeader(msg *poller.Message) string { return msg.Raw.Attributes[queue.TraceHeader] }

// newEntry copies msg for a queue that takes messages of up to maxBytes.
func (q *Queue) newEntry(msg *poller.Message, maxBytes int) parcel[queue.Outgoing] {
	p := parcel[queue.Outgoing]{id: msg.ID, group: orderedGroup(msg)}
	moves := movesOf(msg)
	if moves >= q.maxMoves {
		p.err = poller.Permanent(fmt.Errorf("not moved again: its %s count is %d and the limit is %d (POLLER_SQS_MAX_MOVES)", movesName, moves, q.maxMoves))
		return p
	}

	count := strconv.Itoa(moves + 1)
	// Why the message died is of no use to the queue that it goes on to.
	out := queue.Outgoing{Body: msg.Body, Attributes: msg.Attributes, Group: msg.Group, Trace: traceHeader(msg)}.Without(queue.FailureAttribute)
	if counted, fits := out.With(movesName, "Number", count, maxBytes); fits {
		out = counted
	} else {
		// The trace header counts toward no limit of the message.
		out.Trace = traceWith(msg, ";"+movesName+"="+count)
	}
	if q.ref.FIFO() {
		// A message without a group has no order to keep, so it is a group of its own.
		out.Group, out.DeduplicationID = cmp.Or(msg.Group, msg.ID), fingerprint(msg)
	}
	p.payload, p.size = out, out.Size()
	// What follows a message that is sure to be refused would be sent at each retry.
	p.barrier = q.ref.FIFO() || p.size > maxBytes
	return p
}

// movesOf is how often msg was moved before.
func movesOf(msg *poller.Message) int {
	moves, _ := strconv.Atoi(attributeText(msg, movesName))
	var traced int
	if field := movesInTrace.FindStringSubmatch(traceHeader(msg)); field != nil {
		traced, _ = strconv.Atoi(field[1])
	}
	return max(moves, traced)
}

// traceWith is msg's trace header with a new count of moves at its end. Where
// that is too long, only the fields that identify the trace are kept.
func traceWith(msg *poller.Message, count string) string {
	whole := movesInTrace.ReplaceAllString(traceHeader(msg), "")
	ids := slices.DeleteFunc(strings.Split(whole, ";"), func(field string) bool {
		name, _, _ := strings.Cut(field, "=")
		return name != "Root" && name != "Parent" && name != "Sampled"
	})
	for _, trace := range []string{whole, strings.Join(ids, ";")} {
		if trace != "" && len(trace)+len(count) <= maxTraceLength {
			return trace + count
		}
	}
	return unsampledTrace(msg) + count
}

// fingerprint is the same at each receive of a message, so a repeated send is
// deduplicated. Every move makes a new message id, so a second move is not.
func fingerprint(msg *poller.Message) string {
	sum := sha256.Sum256([]byte(msg.QueueARN + " " + msg.ID))
	return hex.EncodeToString(sum[:])
}

// unsampledTrace is a trace header that asks X-Ray to record nothing.
func unsampledTrace(msg *poller.Message) string {
	return fmt.Sprintf("Root=1-%08x-%.24s;Sampled=0", time.Now().Unix(), fingerprint(msg))
}

package conformance

import (
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

var malformed = types.Message{ReceiptHandle: aws.String("malformed")}

// deleteByIDs notes the error of a batch delete of one message under these entry ids.
func deleteByIDs(ids ...string) func(*probe) {
	return func(p *probe) {
		q := p.standard().send("a")
		held := q.hold(1, long)[0]
		entries := []types.DeleteMessageBatchRequestEntry{}
		for _, id := range ids {
			entries = append(entries, types.DeleteMessageBatchRequestEntry{Id: &id, ReceiptHandle: held.ReceiptHandle})
		}
		_, err := p.sqs.DeleteMessageBatch(q.ctx, &sqs.DeleteMessageBatchInput{QueueUrl: q.url, Entries: entries})
		p.noteType(err)
	}
}

var settling = []behaviour{
	{"batch of none", "EmptyBatchRequest", deleteByIDs()},
	{"batch of 11", "TooManyEntriesInBatchRequest", deleteByIDs(strings.Split("abcdefghijk", "")...)},
	{"repeated entry id", "BatchEntryIdsNotDistinct", deleteByIDs("a", "a")},
	{"malformed entry id", "InvalidBatchEntryId", deleteByIDs("a.b")},
	{"batch delete", "10 ok; none", func(p *probe) {
		q := p.standard().send(strings.Split("abcdefghij", "")...)
		q.deleteBatch(q.hold(10, 5)...)
		outlast(5)
		p.noteBodies(q.receive())
	}},
	{"malformed handle in a delete", "ReceiptHandleIsInvalid; 1 ok, ReceiptHandleIsInvalid (sender)", func(p *probe) {
		q := p.standard().send("a")
		p.noteResult(q.delete(malformed))
		q.deleteBatch(q.hold(1, long)[0], malformed)
	}},
	{"malformed handle in a visibility change", "1 ok, ReceiptHandleIsInvalid (sender)", func(p *probe) {
		q := p.standard().send("a")
		q.changeBatch(long, q.hold(1, long)[0], malformed)
	}},
	{"another queue's handle", "0 ok, ReceiptHandleIsInvalid (sender)", func(p *probe) {
		p.standard().deleteBatch(p.standard().send("a").hold(1, long)...)
	}},
	{"delete twice", "ok; ok", func(p *probe) {
		q := p.standard().send("a")
		held := q.hold(1, long)[0]
		p.noteResult(q.delete(held))
		p.noteResult(q.delete(held))
	}},
	{"delete after the timeout", "ok; none", func(p *probe) {
		q := p.standard().send("a")
		held := q.hold(1, brief)[0]
		outlast(brief)
		p.noteResult(q.delete(held))
		p.noteBodies(q.receive())
	}},
	{"delete with a superseded handle", "ok", func(p *probe) {
		q := p.standard().send("a")
		first := q.hold(1, brief)[0]
		q.hold(1, long)
		p.noteResult(q.delete(first)) // whether it deletes is left open
	}},
	{"batch release", "1 ok; a", func(p *probe) {
		q := p.standard().send("a")
		q.changeBatch(0, q.hold(1, long)...)
		p.noteBodies(q.receive())
	}},
	{"batch extension", "1 ok; none", func(p *probe) {
		q := p.standard().send("a")
		q.changeBatch(long, q.hold(1, 4)...)
		outlast(4)
		p.noteBodies(q.receive())
	}},
	{"change replaces the timeout", "ok; a", func(p *probe) {
		q := p.standard().send("a")
		p.noteResult(q.change(q.hold(1, long)[0], brief))
		outlast(brief)
		p.noteBodies(q.receive())
	}},
	{"change after the timeout", "ok; a", func(p *probe) {
		q := p.standard().send("a")
		held := q.hold(1, brief)[0]
		outlast(brief)
		p.noteResult(q.change(held, long))
		p.noteBodies(q.receive())
	}},
	{"change after a delete", "InvalidParameterValue", func(p *probe) {
		q := p.standard().send("a")
		held := q.hold(1, long)[0]
		p.must(q.delete(held))
		p.noteResult(q.change(held, long))
	}},
	{"12 hours count from the receive", "ok; InvalidParameterValue", func(p *probe) {
		q := p.standard().send("a")
		held := q.hold(1, long)[0]
		p.noteResult(q.change(held, 43_000))
		outlast(1)
		p.noteResult(q.change(held, 43_199))
	}},
}

package pollertest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

// draft is a message that is yet to be accepted.
type draft struct {
	body       string
	attributes map[string]types.MessageAttributeValue
	system     map[string]types.MessageSystemAttributeValue
	group      *string
	dedupID    *string
	delay      time.Duration // zero leaves the queue's delay in force
	unique     bool          // needs no deduplication id
}

// receipt is the answer to a send.
type receipt struct {
	id       string
	arrival  uint64
	at       time.Time
	repeated bool
}

// SendMessage is the SQS action of that name.
func (s *Server) SendMessage(ctx context.Context, in *sqs.SendMessageInput, _ ...func(*sqs.Options)) (*sqs.SendMessageOutput, error) {
	r := newRequest(ctx, "SendMessage", in.QueueUrl)
	r.Entries = []Entry{{Group: aws.ToString(in.MessageGroupId)}}
	d := draft{
		body: aws.ToString(in.MessageBody), attributes: in.MessageAttributes, system: in.MessageSystemAttributes,
		group: in.MessageGroupId, dedupID: in.MessageDeduplicationId, delay: seconds(in.DelaySeconds),
	}
	out := &sqs.SendMessageOutput{MD5OfMessageBody: aws.String(md5Hex([]byte(d.body))), MD5OfMessageAttributes: attributesMD5(d.attributes)}
	err := s.doSingle(r, func(q *Queue, i int) (bool, *refusal) {
		if refused := cmp.Or(q.checkGrouping(d), q.checkDraft(d)); refused != nil {
			return false, refused
		}
		sent := q.send(d)
		r.Entries[i].MessageID = sent.id
		out.MessageId, out.SequenceNumber = &sent.id, q.sequenceNumber(sent.arrival)
		return !sent.repeated, nil
	})
	if err != nil {
		return nil, err
	}
	return out, nil
}

// SendMessageBatch is the SQS action of that name.
func (s *Server) SendMessageBatch(ctx context.Context, in *sqs.SendMessageBatchInput, _ ...func(*sqs.Options)) (*sqs.SendMessageBatchOutput, error) {
	r := newRequest(ctx, "SendMessageBatch", in.QueueUrl)
	var ids []string
	var drafts []draft
	for _, e := range in.Entries {
		ids = append(ids, aws.ToString(e.Id))
		r.Entries = append(r.Entries, Entry{Group: aws.ToString(e.MessageGroupId)})
		drafts = append(drafts, draft{
			body: aws.ToString(e.MessageBody), attributes: e.MessageAttributes, system: e.MessageSystemAttributes,
			group: e.MessageGroupId, dedupID: e.MessageDeduplicationId, delay: seconds(e.DelaySeconds),
		})
	}
	out := &sqs.SendMessageBatchOutput{}
	sendEntry := func(q *Queue, i int) (bool, *refusal) {
		d := drafts[i]
		if refused := q.checkDraft(d); refused != nil {
			return false, refused
		}
		sent := q.send(d)
		r.Entries[i].MessageID = sent.id
		out.Successful = append(out.Successful, types.SendMessageBatchResultEntry{
			Id: &ids[i], MessageId: &sent.id, SequenceNumber: q.sequenceNumber(sent.arrival),
			MD5OfMessageBody: aws.String(md5Hex([]byte(d.body))), MD5OfMessageAttributes: attributesMD5(d.attributes),
		})
		return !sent.repeated, nil
	}
	err := s.doOnQueue(r, func(q *Queue) error {
		if refused := cmp.Or(checkBatch(ids), q.checkDrafts(drafts)); refused != nil {
			return refused
		}
		_, out.Failed = r.applyEntries(q, ids, sendEntry)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return out, nil
}

// send enqueues a checked draft, unless it repeats a recent one.
func (q *Queue) send(d draft) receipt {
	if !q.fifo || d.unique {
		return q.enqueue(d)
	}
	if d.dedupID == nil {
		sum := sha256.Sum256([]byte(d.body))
		d.dedupID = aws.String(hex.EncodeToString(sum[:]))
	}
	key := dedupKey{id: *d.dedupID}
	if q.settings.dedupScope == "messageGroup" {
		key.group = *d.group
	}
	sent, repeated := q.dedup.find(key, q.server.now)
	if !repeated {
		sent = q.enqueue(d)
		q.dedup.add(key, sent)
	}
	sent.repeated = repeated
	return sent
}

func (q *Queue) enqueue(d draft) receipt {
	serial := q.server.nextSerial()
	m := &message{
		serial:     serial,
		id:         messageID(serial),
		body:       d.body,
		bodyMD5:    md5Hex([]byte(d.body)),
		attributes: copyAttributes(d.attributes, func(string) bool { return true }),
		group:      aws.ToString(d.group),
		trace:      aws.ToString(d.system["AWSTraceHeader"].StringValue),
		sentAt:     q.server.now,
	}
	if q.fifo {
		m.dedupID = cmp.Or(aws.ToString(d.dedupID), m.id)
	}
	q.add(m, cmp.Or(d.delay, q.settings.delay))
	return receipt{id: m.id, arrival: m.arrival, at: m.sentAt}
}

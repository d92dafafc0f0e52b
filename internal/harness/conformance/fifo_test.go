package conformance

import (
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

var ordering = []behaviour{
	{"batch takes one group, then the next", "a1 a2 a3 b1 b2", func(p *probe) {
		p.noteBodies(p.fifo().send("a1", "b1", "a2", "b2", "a3").receive())
	}},
	{"FIFO attributes", "a; a1; true", func(p *probe) {
		attributes := p.fifo().send("a1").hold(1, long)[0].Attributes
		p.note("%s", attributes["MessageGroupId"])
		p.note("%s", attributes["MessageDeduplicationId"])
		p.note("%t", attributes["SequenceNumber"] != "")
	}},
	{"held message locks only its group", "b1; none; a2", func(p *probe) {
		q := p.fifo().send("a1", "a2")
		head := q.hold(1, long)[0]
		p.noteBodies(q.send("b1").receive())
		p.noteBodies(q.receive())
		p.must(q.delete(head))
		p.noteBodies(q.receive())
	}},
	{"partial delete keeps the lock", "none; a3", func(p *probe) {
		q := p.fifo().send("a1", "a2", "a3")
		held := q.hold(2, long)
		for _, m := range held {
			p.must(q.delete(m))
			p.noteBodies(q.receive())
		}
	}},
	{"order survives the timeout", "a1 a2 a3", func(p *probe) {
		q := p.fifo().send("a1", "a2", "a3")
		q.hold(2, brief)
		outlast(brief)
		p.noteBodies(q.receive())
	}},
	{"order survives a release", "2 ok; a1 a2 a3", func(p *probe) {
		q := p.fifo().send("a1", "a2", "a3")
		held := q.hold(2, long)
		q.changeBatch(0, held[1], held[0])
		p.noteBodies(q.receive())
	}},
	{"released head returns while its follower is held", "a1", func(p *probe) {
		q := p.fifo().send("a1", "a2", "a3")
		p.must(q.change(q.hold(2, long)[0], 0))
		p.noteBodies(q.receive())
	}},
	{"held head keeps back a released follower", "none", func(p *probe) {
		q := p.fifo().send("a1", "a2")
		p.must(q.change(q.hold(2, long)[1], 0))
		p.noteBodies(q.receive())
	}},
	{"FIFO delete after the timeout", "InvalidParameterValue; a1", func(p *probe) {
		q := p.fifo().send("a1")
		held := q.hold(1, brief)[0]
		outlast(brief)
		p.noteResult(q.delete(held))
		p.noteBodies(q.receive())
	}},
	{"FIFO batch delete after the timeout", "0 ok, ReceiptHandleIsInvalid (sender)", func(p *probe) {
		q := p.fifo().send("a1")
		held := q.hold(1, brief)
		outlast(brief)
		q.deleteBatch(held...)
	}},
	{"FIFO delete within an extension", "1 ok; a2", func(p *probe) {
		q := p.fifo().send("a1", "a2")
		held := q.hold(1, 4)[0]
		p.must(q.change(held, long))
		outlast(4)
		q.deleteBatch(held)
		p.noteBodies(q.receive())
	}},
	{"attempt id replays a receive", "a1 a2; same handles true", func(p *probe) {
		q := p.fifo().send("a1", "a2")
		in := sqs.ReceiveMessageInput{MaxNumberOfMessages: 10, VisibilityTimeout: long, ReceiveRequestAttemptId: aws.String("attempt")}
		first, second := q.receiveWith(in), q.receiveWith(in)
		p.noteBodies(second)
		p.note("same handles %t", slices.EqualFunc(first, second, func(a, b types.Message) bool { return *a.ReceiptHandle == *b.ReceiptHandle }))
	}},
	{"redrive of a head frees its group", "a2; a1", func(p *probe) {
		dead := p.fifo()
		q := p.fifo("RedrivePolicy", dead.asTarget(1)).send("a1", "a2")
		p.must(q.change(q.hold(1, long)[0], 0))
		p.noteBodies(slices.Concat(q.receive(), q.receive())) // the receive that moves the head may be empty
		p.noteBodies(dead.receive())
	}},
	{"followers spend their receives with the head", "none; a1 a2", func(p *probe) {
		dead := p.fifo()
		q := p.fifo("RedrivePolicy", dead.asTarget(1)).send("a1", "a2")
		q.hold(2, brief)
		outlast(brief)
		p.noteBodies(slices.Concat(q.receive(), q.receive()))
		p.noteBodies(dead.receive())
	}},
}

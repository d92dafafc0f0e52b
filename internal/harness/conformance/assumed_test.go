package conformance

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

// assumed holds what no source confirms. Here want is what the poller and
// pollertest assume, and only a run against AWS settles it.
var assumed = []behaviour{
	{"FIFO change after the timeout", "InvalidParameterValue; 0 ok, ReceiptHandleIsInvalid (sender); a1", func(p *probe) {
		q := p.fifo().send("a1")
		held := q.hold(1, brief)[0]
		outlast(brief)
		p.noteResult(q.change(held, long))
		q.changeBatch(long, held)
		p.noteBodies(q.receive())
	}},
	{"FIFO release with a superseded handle", "InvalidParameterValue; 0 ok, ReceiptHandleIsInvalid (sender); none", func(p *probe) {
		q := p.fifo().send("a1")
		first := q.hold(1, brief)[0]
		q.hold(1, long)
		p.noteResult(q.change(first, 0))
		q.changeBatch(0, first)
		p.noteBodies(q.receive())
	}},
	{"FIFO change after a delete", "InvalidParameterValue; 0 ok, InvalidParameterValue (sender)", func(p *probe) {
		q := p.fifo().send("a1")
		held := q.hold(1, long)[0]
		p.must(q.delete(held))
		p.noteResult(q.change(held, long))
		q.changeBatch(long, held)
	}},
	{"FIFO delete twice", "1 ok; 1 ok", func(p *probe) {
		q := p.fifo().send("a1")
		held := q.hold(1, long)
		q.deleteBatch(held...)
		q.deleteBatch(held...)
	}},
	{"handle outlives a longer, then a shorter timeout", "2 ok; 2 ok; 1 ok; 1 ok; b1; none", onStandard(lengthenAndShorten)},
	{"FIFO handle outlives a longer, then a shorter timeout", "2 ok; 2 ok; 1 ok; 1 ok; b1; none", onFIFO(lengthenAndShorten)},
	{"change spends no receive", "counts 1 2", onStandard(countAcrossChanges)},
	{"FIFO change spends no receive", "counts 1 2", onFIFO(countAcrossChanges)},
	{"timestamps stay over receives", "sent stays; first receive stays", onStandard(compareTimestamps)},
	{"FIFO timestamps stay over receives", "sent stays; first receive stays", onFIFO(compareTimestamps)},
	{"dead letter names its source", "after a redrive the source; after a send none", onStandard(readSources)},
	{"FIFO dead letter names its source", "after a redrive the source; after a send none", onFIFO(readSources)},
	{"trace header keeps a count of moves", "1 ok; 3; 1 ok; 3; 1 ok; 3", func(p *probe) {
		ids := traceRoot() + ";Parent=53995c3f42cd8ad8;Sampled=1"
		longest := ids + ";Own=" + *text(256 - len(ids+";Own="+threeMoves))
		for _, header := range []string{ids, traceRoot() + ";Sampled=0", longest} {
			q := p.standard()
			q.sendBatch(sendEntry{MessageBody: text(1), MessageSystemAttributes: traceHeader(header + threeMoves)})
			q.noteMoves()
		}
	}},
	{"full message has room for a count of moves", "1 ok; 3; 1 ok; 3", func(p *probe) {
		for _, entry := range []sendEntry{
			{MessageBody: text(1), MessageAttributes: textAttributes(strings.Split("abcdefghij", "")...)},
			{MessageBody: text(mebibyte)},
		} {
			q := p.standard()
			entry.MessageSystemAttributes = traceHeader(traceRoot() + ";Sampled=0" + threeMoves)
			q.sendBatch(entry)
			q.noteMoves()
		}
	}},
	{"count of moves survives a redrive", "1 ok; 3", onStandard(redriveMoves)},
	{"FIFO count of moves survives a redrive", "1 ok; 3", onFIFO(redriveMoves)},
	{"depth catches up", "20; 10; 20", func(p *probe) {
		q := p.standard()
		q.fill(sendEntry{MessageBody: text(1)}, 20)
		q.awaitDepth("sends", 20)
		held := q.hold(10, veryLong)
		q.awaitDepth("receives", 10)
		for _, m := range held {
			p.must(q.change(m, 0))
		}
		q.awaitDepth("releases", 20)
	}},
	{"fair queue serves both tenants", "5 quiet messages; noisy tenant served true", serveTenants},
}

// veryLong is a visibility timeout for the behaviours that can take minutes.
const veryLong = 900

// A queueMaker is probe.standard or probe.fifo.
type queueMaker func(attributes ...string) queue

func onStandard(run func(queueMaker)) func(*probe) { return func(p *probe) { run(p.standard) } }

func onFIFO(run func(queueMaker)) func(*probe) { return func(p *probe) { run(p.fifo) } }

// lengthenAndShorten deletes one message and releases another. A stale handle
// can get "ok" too, so the receives show that both took effect.
func lengthenAndShorten(create queueMaker) {
	const first, shortened = 5, 10
	q := create().send("a1", "b1")
	held := q.hold(2, first)
	slices.SortFunc(held, func(a, b types.Message) int { return cmp.Compare(*a.Body, *b.Body) })
	q.changeBatch(long, held...)
	outlast(first)
	q.changeBatch(shortened, held...)
	q.deleteBatch(held[0])
	q.changeBatch(0, held[1])
	q.noteBodies(q.receive())
	outlast(shortened)
	q.noteBodies(q.receive())
}

func countAcrossChanges(create queueMaker) {
	q := create().send("a1")
	first := q.hold(1, long)[0]
	for _, seconds := range []int32{2 * long, long, 0} {
		q.must(q.change(first, seconds))
	}
	second := q.hold(1, long)[0]
	q.note("counts %s %s", first.Attributes["ApproximateReceiveCount"], second.Attributes["ApproximateReceiveCount"])
}

// compareTimestamps receives a message anew, after a timeout and after a release.
func compareTimestamps(create queueMaker) {
	q := create().send("a1")
	first := q.hold(1, brief)[0]
	outlast(brief)
	second := q.hold(1, long)[0]
	q.must(q.change(second, 0))
	third := q.hold(1, long)[0]

	compare := func(name string) string {
		a, b, c := first.Attributes[name], second.Attributes[name], third.Attributes[name]
		q.t.Logf("%s: %q, %q, %q", name, a, b, c)
		switch {
		case a == "":
			return "is missing"
		case a != b || a != c:
			return "changes"
		}
		return "stays"
	}
	q.note("sent %s", compare("SentTimestamp"))
	q.note("first receive %s", compare("ApproximateFirstReceiveTimestamp"))
}

// spendLastReceive has SQS redrive the only message of a queue that allows one receive.
func (q queue) spendLastReceive() {
	q.must(q.change(q.hold(1, long)[0], 0))
	if again := q.receive(); len(again) > 0 {
		q.t.Fatal("the message was delivered past its last receive")
	}
}

func readSources(create queueMaker) {
	dead := create()
	q := create("RedrivePolicy", dead.asTarget(1)).send("a1")
	source := func() string {
		arn := dead.hold(1, long)[0].Attributes["DeadLetterQueueSourceArn"]
		if arn == q.attribute("QueueArn") {
			return "the source"
		}
		return cmp.Or(arn, "none")
	}
	q.spendLastReceive()
	q.note("after a redrive %s", source())
	dead.send("b1")
	q.note("after a send %s", source())
}

// The queue target writes this field at the end of a trace header, and reads it back so.
const threeMoves = ";PollerMoves=3"

var movesInTrace = regexp.MustCompile(`;PollerMoves=(\d+)`)

func traceRoot() string {
	return fmt.Sprintf("Root=1-%08x-bd862e3fe1be46a994272793", time.Now().Unix())
}

func traceHeader(header string) map[string]types.MessageSystemAttributeValue {
	return map[string]types.MessageSystemAttributeValue{"AWSTraceHeader": {DataType: aws.String("String"), StringValue: &header}}
}

// noteMoves receives a message, and notes the count in its trace header.
func (q queue) noteMoves() {
	messages := q.receiveWith(sqs.ReceiveMessageInput{
		VisibilityTimeout: long, WaitTimeSeconds: 10, MessageSystemAttributeNames: []types.MessageSystemAttributeName{"All"},
	})
	if len(messages) == 0 { // the send was refused, which is a result too
		q.note("none")
		return
	}
	header := messages[0].Attributes["AWSTraceHeader"]
	if field := movesInTrace.FindStringSubmatch(header); field != nil {
		q.note("%s", field[1])
		return
	}
	q.t.Logf("the trace header came back as %q", header)
	q.note("no count")
}

// redriveMoves follows a message round the loop that the count is there to end.
func redriveMoves(create queueMaker) {
	dead := create()
	q := create("RedrivePolicy", dead.asTarget(1))
	entry := sendEntry{MessageBody: text(1), MessageSystemAttributes: traceHeader(traceRoot() + ";Sampled=0" + threeMoves)}
	if q.fifo {
		entry.MessageGroupId, entry.MessageDeduplicationId = text(1), text(1)
	}
	q.sendBatch(entry)
	q.spendLastReceive()
	dead.noteMoves()
}

// fill sends n copies of a message to a standard queue.
func (q queue) fill(entry sendEntry, n int) {
	for ; n > 0; n -= 10 {
		in := &sqs.SendMessageBatchInput{QueueUrl: q.url}
		for i := range min(n, 10) {
			entry.Id = aws.String(strconv.Itoa(i))
			in.Entries = append(in.Entries, entry)
		}
		out, err := q.sqs.SendMessageBatch(q.ctx, in)
		q.must(err)
		if len(out.Failed) > 0 {
			q.t.Fatalf("a send failed: %s", aws.ToString(out.Failed[0].Code))
		}
	}
}

// awaitDepth notes the depth once it is steady at want, or else after two
// minutes, and logs how long it was wrong.
func (q queue) awaitDepth(after string, want int) {
	const steady = 5 // readings in a row, since one can be right by chance
	var depth string
	var lag time.Duration
	start, right := time.Now(), 0
	for ; right < steady && time.Since(start) < 2*time.Minute; time.Sleep(time.Second) {
		asked := time.Since(start)
		if depth = q.attribute("ApproximateNumberOfMessages"); depth != strconv.Itoa(want) {
			right = 0
		} else if right++; right == 1 {
			lag = asked
		}
	}
	if right < steady {
		q.note("unsteady, last %s", depth)
		return
	}
	q.t.Logf("observed: the depth was right %v after the %s", lag.Round(time.Second), after)
	q.note("%s", depth)
}

// serveTenants sends single quiet messages behind a noisy tenant's backlog. What
// each answer holds is only logged: SQS does not say when it takes a tenant for
// noisy, and any answer may be short.
func serveTenants(p *probe) {
	const inFlight, backlog, rounds = 40, 100, 5 // 30 in flight make a tenant noisy
	from := func(tenant string) sendEntry { return sendEntry{MessageBody: &tenant, MessageGroupId: &tenant} }
	q := p.standard()
	q.fill(from("noisy"), inFlight+backlog)
	for range inFlight / 10 {
		q.hold(10, veryLong)
	}
	time.Sleep(20 * time.Second) // for SQS to notice

	quiet, served := 0, true
	for range rounds {
		q.fill(from("quiet"), 1)
		time.Sleep(time.Second)
		before, with, arrived := q.receiveUntilQuiet()
		if arrived {
			quiet++
		}
		q.fill(from("noisy"), before+with)
		next := q.receiveTen()
		served = served && len(next) > 0
		q.fill(from("noisy"), len(next))
		q.t.Logf("observed: of %d older noisy messages, %d came before the quiet one and %d with it; the next answer had %d", backlog, before, with, len(next))
	}
	p.note("%d quiet messages", quiet)
	p.note("noisy tenant served %t", served)
}

func (q queue) receiveTen() []types.Message {
	return q.receiveWith(sqs.ReceiveMessageInput{MaxNumberOfMessages: 10, VisibilityTimeout: veryLong, WaitTimeSeconds: 10})
}

// receiveUntilQuiet counts the other messages in the answers before the quiet one's, and in its own.
func (q queue) receiveUntilQuiet() (before, with int, arrived bool) {
	for {
		answer := q.receiveTen()
		if len(answer) == 0 {
			return before, 0, false
		}
		if slices.ContainsFunc(answer, func(m types.Message) bool { return *m.Body == "quiet" }) {
			return before, len(answer) - 1, true
		}
		before += len(answer)
	}
}

package pollertest

import (
	"cmp"
	"container/list"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

// QueueConfig configures a [Queue]. Zero values mean AWS's defaults, and
// durations are whole seconds.
type QueueConfig struct {
	Name              string        // FIFO if it ends in ".fifo"
	VisibilityTimeout time.Duration // 30 seconds by default
	Delay             time.Duration // hides each new message this long
	Retention         time.Duration // 4 days by default
	MaxMessageSize    int           // in bytes; 1 MiB by default

	// DeadLetter gets a message in place of a receive past MaxReceiveCount.
	DeadLetter      *Queue
	MaxReceiveCount int

	// HighThroughput lifts a FIFO queue's limit of 300 calls a second for each action.
	HighThroughput bool
	// ContentDeduplication lets a FIFO queue deduplicate by a hash of the body.
	ContentDeduplication bool
	// InFlightLimit stands in for AWS's limit of 120,000 messages.
	InFlightLimit int
	// Shuffle is a seed that makes each receive from a standard queue take a
	// random sample of the visible messages. Zero delivers oldest first. A FIFO
	// queue ignores it.
	Shuffle uint64

	// Fair makes a standard queue take each message's group for its tenant. One that
	// had 30 of the last 300 deliveries is noisy: a receive gets its messages only if
	// no quiet tenant has any. A FIFO queue ignores it.
	Fair bool
	// Shallow is the visible messages below which a receive returns at most 1 to 10, at
	// random. FalselyEmpty is the share of such receives, from 0 to 1, that sit out their
	// wait and return nothing. Shuffle seeds both.
	Shallow      int
	FalselyEmpty float64
	// DepthLag is how old the approximate numbers of messages are.
	DepthLag time.Duration
}

// Queue is a test's direct access to a queue. Its methods are not requests:
// they have no latency, and are not counted, intercepted or observed.
type Queue struct {
	server *Server
	serial uint64
	name   string
	fifo   bool

	// The rest is guarded by server.mu.
	settings      settings
	inFlightLimit int
	shuffle       *rand.Rand // nil for oldest first
	tenants       *tenants   // nil unless the queue is fair
	shallows      shallows
	depths        depths
	messages      map[uint64]*message // by serial
	byAge         messageHeap         // every message
	ready         messageHeap         // where a receive may start: on FIFO, only heads of groups
	deferred      messageHeap         // ready too, but a noisy tenant's
	inFlight      messageHeap
	delayed       messageHeap

	polls   list.List // of *poll, longest waiting first
	stirred bool      // since polls were last served, something other than an unlock made a message ready
	alarm   *time.Timer
	alarmAt time.Time

	tails    map[string]*message // each FIFO group's last message
	unseen   []*message          // FIFO messages past the look-ahead, in order
	attempts map[string]*attempt
	dedup    dedupWindow
	rates    map[string]*callWindow
}

// Message is a snapshot of a message.
type Message struct {
	ID           string
	Body         string
	Group        string
	Attributes   map[string]types.MessageAttributeValue // shared with the queue: do not change
	ReceiveCount int
	Hidden       bool      // in flight or delayed
	VisibleAt    time.Time // zero unless Hidden
}

// AddQueue creates a queue. It panics if AWS would refuse the configuration,
// or if the name is taken.
func (s *Server) AddQueue(config QueueConfig) *Queue {
	s.lock()
	defer s.unlock()
	if s.queues[config.Name] != nil {
		panic(fmt.Sprintf("pollertest: queue %q exists already", config.Name))
	}
	if err := config.check(); err != nil {
		panic(fmt.Sprintf("pollertest: queue %q: %v", config.Name, err))
	}
	q, refused := s.createQueue(config.Name, config.attributes())
	if refused != nil {
		panic(fmt.Sprintf("pollertest: queue %q: %v", config.Name, refused))
	}
	q.inFlightLimit = cmp.Or(config.InFlightLimit, q.inFlightLimit)
	if config.Shuffle != 0 && !q.fifo {
		q.shuffle = rand.New(rand.NewPCG(config.Shuffle, 0))
	}
	if config.Fair && !q.fifo {
		q.tenants = &tenants{counts: map[string]int{}}
	}
	q.shallows = shallows{config.Shallow, config.FalselyEmpty, rand.New(rand.NewPCG(config.Shuffle, 1))}
	q.depths.lag = config.DepthLag
	return q
}

// check covers the fields that are no attributes.
func (c QueueConfig) check() error {
	switch {
	case c.InFlightLimit < 0:
		return errors.New("InFlightLimit is negative")
	case c.Shallow < 0 || c.DepthLag < 0:
		return errors.New("neither Shallow nor DepthLag may be negative")
	case c.FalselyEmpty != 0 && !(c.Shallow > 0 && c.FalselyEmpty > 0 && c.FalselyEmpty <= 1):
		return errors.New("FalselyEmpty must be from 0 to 1, and needs Shallow")
	}
	return nil
}

// attributes restates the configuration as CreateQueue takes it, so that both
// pass the same checks.
func (c QueueConfig) attributes() map[string]string {
	attributes := map[string]string{}
	for name, n := range map[string]float64{
		"VisibilityTimeout":      c.VisibilityTimeout.Seconds(),
		"DelaySeconds":           c.Delay.Seconds(),
		"MessageRetentionPeriod": c.Retention.Seconds(),
		"MaximumMessageSize":     float64(c.MaxMessageSize),
	} {
		if n != 0 {
			attributes[name] = strconv.FormatFloat(n, 'f', -1, 64)
		}
	}
	if strings.HasSuffix(c.Name, ".fifo") {
		attributes["FifoQueue"] = "true"
	}
	if c.DeadLetter != nil || c.MaxReceiveCount != 0 {
		attributes["RedrivePolicy"] = redrivePolicy(c.DeadLetter, c.MaxReceiveCount)
	}
	if c.HighThroughput {
		attributes["DeduplicationScope"] = "messageGroup"
		attributes["FifoThroughputLimit"] = "perMessageGroupId"
	}
	if c.ContentDeduplication {
		attributes["ContentBasedDeduplication"] = "true"
	}
	return attributes
}

// Name returns the queue's name.
func (q *Queue) Name() string { return q.name }

// URL returns the queue's URL, in AWS's form. It is only a name: the Go SDK
// dials its endpoint, never the queue URL. The JavaScript SDK can dial it, so
// set useQueueUrlAsEndpoint to false there.
func (q *Queue) URL() string {
	return "https://sqs." + region + ".amazonaws.com/" + account + "/" + q.name
}

// ARN returns the queue's ARN.
func (q *Queue) ARN() string { return arnPrefix + q.name }

// Send adds a message to a standard queue and returns its id. It panics if AWS
// would refuse the message.
func (q *Queue) Send(body string) string { return q.mustSend(draft{body: body}) }

// SendGroup is [Queue.Send] for a message in a group. It is never deduplicated.
func (q *Queue) SendGroup(group, body string) string {
	return q.mustSend(draft{body: body, group: &group})
}

func (q *Queue) mustSend(d draft) string {
	q.server.lock()
	defer q.server.unlock()
	q.advance()
	d.unique = true
	if refused := cmp.Or(q.checkGrouping(d), q.checkDraft(d)); refused != nil {
		panic(fmt.Sprintf("pollertest: send to %q: %v", q.name, refused))
	}
	return q.send(d).id
}

// Len returns how many messages the queue holds, hidden or not.
func (q *Queue) Len() int {
	q.server.lock()
	defer q.server.unlock()
	q.advance()
	return len(q.messages)
}

// Messages returns the queue's messages, hidden or not, in order of arrival.
func (q *Queue) Messages() []Message {
	q.server.lock()
	defer q.server.unlock()
	q.advance()
	var snapshot []Message
	for _, m := range slices.SortedFunc(slices.Values(q.byAge.items), byArrival) {
		snapshot = append(snapshot, q.snapshot(m))
	}
	return snapshot
}

func (q *Queue) snapshot(m *message) Message {
	snapshot := Message{ID: m.id, Body: m.body, Group: m.group, Attributes: m.attributes, ReceiveCount: m.receives}
	if q.hidden(m) {
		snapshot.Hidden, snapshot.VisibleAt = true, m.visibleAt
	}
	return snapshot
}

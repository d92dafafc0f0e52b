package poller

import (
	"context"
	"io"
	"log/slog"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
)

// Config describes a [Poller]. SQS and Routes are required; elsewhere zero
// means the default.
type Config struct {
	SQS    SQSClient
	Routes []Route

	// FlushMargin is kept free before the context's deadline, for the final
	// flush and the metrics. The default is 1s.
	FlushMargin time.Duration
	// ScheduleInterval is the time between ticks. [Poller.Invoke] needs it to
	// keep a rate of under one message a tick. The default is 1m.
	ScheduleInterval time.Duration
	// GracePeriod is how long [Poller.Serve] lets running calls finish once it is
	// told to stop. The default is 25s.
	GracePeriod time.Duration
	// MaxHeldBytes bounds the messages held in memory, over all routes. The
	// default is a quarter of the function's memory, or 512 MiB outside Lambda.
	MaxHeldBytes int

	// MaxInvocations is how many invocations may share one tick's backlog.
	// Above the default of 1, [Poller.Invoke] starts helpers through Lambda.
	MaxInvocations int
	Lambda         LambdaClient

	// LimitStore is needed by a route with a LimitTable.
	LimitStore LimitStore

	Metrics Metrics
	// Logger gets failures and each run's summary. The default is [slog.Default].
	Logger *slog.Logger
}

// A Route is one queue and its handler. Queue and one of the handlers are
// required; elsewhere zero means the default.
type Route struct {
	// Name picks the route in events and reports. The default is the queue's name.
	Name string
	// Queue is a URL, an ARN or a name. A URL or an ARN also sets the region.
	Queue        string
	Handler      Handler
	BatchHandler BatchHandler
	// Ready, if set, is called before each run's first receive. An error or a panic
	// fails the route with no message touched; an [Unavailable] error only ends its run.
	Ready func(context.Context) error

	// Concurrency is the most handler calls at once. The default is 10.
	Concurrency int
	// RateLimit spaces the starts of messages evenly. The default is no limit.
	RateLimit Rate
	// SharedLimit is a name. Routes that give the same one share their RateLimit,
	// the learned pace and a pause that the target asks for.
	SharedLimit string
	// Priority orders the routes of a shared limit: the higher goes first, and equals
	// share evenly. A lower one still gets a twentieth.
	Priority int
	// LimitTable is a DynamoDB table, through which RateLimit holds over every process
	// that names it and the same SharedLimit, or without one the same route Name.
	LimitTable string
	// ActiveHours confines work to a daily range such as
	// "01:00-05:00 Europe/Berlin". The default is always.
	ActiveHours string
	// MaxMessages bounds the messages that one run receives.
	MaxMessages int
	// MaxDuration bounds the time that one run spends handling messages.
	MaxDuration time.Duration

	// Key keeps the tenants of one queue from hurting each other. It is a placeholder
	// such as "{body.tenant}", "{attr.shop}" or "{message.group}". Each key has its own
	// learned pace and its own outages, and keys take turns at the slots. Messages without
	// the field share the blank key. Keys may be logged. A BatchHandler cannot have one.
	Key string
	// KeyFunc takes the place of Key. It may be called from several goroutines at once.
	KeyFunc func(Message) string
	// KeyConcurrency is the most calls at once for each key. By default a key
	// starts a call only while it holds fewer slots than are free.
	KeyConcurrency int
	// KeyRateLimit spaces the starts of each key's messages. The default is no limit.
	KeyRateLimit Rate
	// KeyRateFunc gives a key a rate of its own, or zero for KeyRateLimit. It is
	// asked about once a second for each busy key, and must not block.
	KeyRateFunc func(key string) Rate

	// MaxDelay is the longest that a message should wait to be received; until
	// then, messages gather into full batches. By default [Poller.Invoke] returns
	// once it has caught up, and [Poller.Serve] lets them gather for 1s.
	MaxDelay time.Duration

	// HandlerTimeout bounds one call, and no call starts unless all of it
	// remains. By default a call may last until the run ends, or 15m under [Poller.Serve].
	HandlerTimeout time.Duration
	// RetryDelay is a failed message's first backoff, from 1s. It doubles with
	// each receive, up to 15 minutes. The default is 10s. A backoff is longer only
	// if failing messages would otherwise take over half of the route's time.
	RetryDelay time.Duration
	// RetryFor is how long a message is retried, from its first receive, however few
	// receives its queue allows, up to 12 hours for each. The next failure then rejects
	// it, unless the target is down. By default the queue's maxReceiveCount decides.
	RetryFor time.Duration
	// OutageFailures is how many different messages must fail, with no success
	// between them, for the target to count as down whatever their errors. The
	// default is 100; a negative number turns that off.
	OutageFailures int
	// RejectLastReceive copies a message that fails its last receive to the
	// dead-letter queue, with its reason, where SQS would move it without one.
	RejectLastReceive bool
	// UnwrapSNS hands over the message inside an SNS notification, with its
	// attributes. Other messages pass unchanged.
	UnwrapSNS bool

	// Filter is a JSON pattern as in Lambda's event filters, or a JSON list of
	// them. The handler gets only the messages that match.
	Filter string
	// Unmatched says what becomes of the others: "delete", or "reject" to copy them
	// to the dead-letter queue. A Filter needs it, and it has no default.
	Unmatched string

	// BatchSize is the most messages in one receive, and in one call of a
	// BatchHandler. The default is 10; such a call on a standard queue may have up to 10,000.
	BatchSize int
	// BatchWindow is the longest that such a call waits to fill, up to 5m. The
	// default is 1s if BatchSize is over 10, and otherwise no wait.
	BatchWindow time.Duration
	// ParallelCycles is the most cycles open at once; 1 is a plain loop of
	// receive, handle and delete. By default it adapts to the load.
	ParallelCycles int
	// SingleDeletes sends one DeleteMessage after each message, awaited by its
	// worker, in place of one DeleteMessageBatch a cycle.
	SingleDeletes bool
	// Linger is the longest that a delete waits for its cycle's end. By default it
	// is about as long as a cycle takes, from 1s to 15s, but 50ms for a FIFO group
	// that idle slots could serve.
	Linger time.Duration
	// WaitTime is the long poll, in whole seconds up to 20. The default is 1s,
	// or 20s where a run stays on an idle queue: under MaxDelay, and in a service.
	WaitTime time.Duration
	// IdleTimeout keeps the run polling an idle queue this long. A service polls it for ever.
	IdleTimeout time.Duration
}

// A Rate is a number of messages in a period, such as
// Rate{Messages: 600, Per: time.Minute}.
type Rate struct {
	Messages int
	Per      time.Duration
}

// Metrics says where a run's metrics go. With neither CloudWatch nor EMF set,
// there are none.
type Metrics struct {
	// CloudWatch gets one PutMetricData call a run, or a minute in a service.
	CloudWatch CloudWatchClient
	// EMF gets lines in the embedded metric format; on Lambda, use os.Stdout.
	EMF io.Writer
	// Namespace is SQSPoller by default.
	Namespace string
	// Detailed adds batch fill, flush reasons and time in the delete buffer.
	Detailed bool
}

// SQSClient is the part of [sqs.Client] that the poller calls. Each method must
// return when its context ends.
type SQSClient interface {
	GetQueueUrl(context.Context, *sqs.GetQueueUrlInput, ...func(*sqs.Options)) (*sqs.GetQueueUrlOutput, error)
	GetQueueAttributes(context.Context, *sqs.GetQueueAttributesInput, ...func(*sqs.Options)) (*sqs.GetQueueAttributesOutput, error)
	ReceiveMessage(context.Context, *sqs.ReceiveMessageInput, ...func(*sqs.Options)) (*sqs.ReceiveMessageOutput, error)
	DeleteMessage(context.Context, *sqs.DeleteMessageInput, ...func(*sqs.Options)) (*sqs.DeleteMessageOutput, error)
	DeleteMessageBatch(context.Context, *sqs.DeleteMessageBatchInput, ...func(*sqs.Options)) (*sqs.DeleteMessageBatchOutput, error)
	ChangeMessageVisibilityBatch(context.Context, *sqs.ChangeMessageVisibilityBatchInput, ...func(*sqs.Options)) (*sqs.ChangeMessageVisibilityBatchOutput, error)
	SendMessageBatch(context.Context, *sqs.SendMessageBatchInput, ...func(*sqs.Options)) (*sqs.SendMessageBatchOutput, error)
}

// CloudWatchClient is the part of [cloudwatch.Client] that the poller calls.
type CloudWatchClient interface {
	PutMetricData(context.Context, *cloudwatch.PutMetricDataInput, ...func(*cloudwatch.Options)) (*cloudwatch.PutMetricDataOutput, error)
}

// LambdaClient is the part of [lambda.Client] that the poller calls.
type LambdaClient interface {
	Invoke(context.Context, *lambda.InvokeInput, ...func(*lambda.Options)) (*lambda.InvokeOutput, error)
}

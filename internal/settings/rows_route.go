package settings

import (
	"fmt"
	"time"

	"github.com/poller/poller/internal/placeholder"
)

const maxConcurrency = 10_000

// What most users set.
var (
	Queue = declare(text("queue").and(parses(ParseQueue)).must(), Setting{
		Name: "POLLER_QUEUE", Field: "Route.Queue", Section: Everyday, OwnTemplate: true,
		Help: "the queue to drain", Takes: "URL, ARN or name",
		More: "A URL or ARN sets the region; a URL saves a request at each cold start",
	})
	Target = declare(text("target"), Setting{
		Name: "POLLER_TARGET", Section: Everyday, OwnTemplate: true, Blank: Required,
		Help: "where messages go", Takes: "http(s) URL, Lambda function ARN, SQS queue ARN, or print-and-delete",
		More: "See [targets](targets.md). Not set with `POLLER_HTTP_ENDPOINTS`, and not read by `poller.Start`",
	})
	Concurrency = declare(count(maxConcurrency).or(10), Setting{
		Name: "POLLER_CONCURRENCY", Field: "Route.Concurrency", Section: Everyday,
		Help: "handler calls at once in one invocation",
	})
	RateLimit = declare(rate(), Setting{
		Name: "POLLER_RATE_LIMIT", Field: "Route.RateLimit", Section: Everyday,
		Help: "messages started, evenly spaced",
		More: "See [rate limit](trouble.md#rate-limit)",
	})
	MaxDelay = declare(duration(100*time.Millisecond, 12*time.Hour), Setting{
		Name: "POLLER_MAX_DELAY", Field: "Route.MaxDelay", Section: Everyday, Blank: "until the next tick; 1s when serving",
		Help: "longest that a message should wait to be received",
		More: "Shorter costs more: see [cost](deploy.md#what-it-costs)",
	})
	HandlerTimeout = declare(duration(time.Millisecond, 12*time.Hour), Setting{
		Name: "POLLER_HANDLER_TIMEOUT", Field: "Route.HandlerTimeout", Section: Everyday, Blank: "the run's end; in a service, 15m",
		Help: "time allowed for one call",
		More: "No call starts unless all of it remains, so one longer than the run is refused",
	})
)

// When a route works, and what its handler gets.
var (
	ActiveHours = declare(text("hours").and(parses(ParseHours)), Setting{
		Name: "POLLER_ACTIVE_HOURS", Field: "Route.ActiveHours", Section: Delivery, Blank: "always",
		Help: "when to work", Takes: "`01:00-05:00 Europe/Berlin`",
		More: "See [active hours](trouble.md#active-hours)",
	})
	SharedLimit = declare(text("name").and(checkLimitName), Setting{
		Name: "POLLER_SHARED_LIMIT", Field: "Route.SharedLimit", Section: Delivery,
		Help: "a name under which routes share one rate limit",
		More: "See [one limit for many](trouble.md#one-limit-for-many)",
	})
	Priority = declare(within(-maxPriority, maxPriority, kind[int]{value: "n", form: Number, parse: parseSigned}), Setting{
		Name: "POLLER_PRIORITY", Field: "Route.Priority", Section: Delivery, Blank: "0",
		Help: "under a shared limit, the higher goes first",
	})
	LimitTable = declare(text("table").and(checkTableName), Setting{
		Name: "POLLER_LIMIT_TABLE", Field: "Route.LimitTable", Section: Delivery, OwnTemplate: true,
		Help: "a DynamoDB table, through which the rate limit holds over every process", Takes: "name or ARN",
		More: "Its partition key is the string `id`",
	})
	Key = declare(text("placeholder").and(parses(placeholder.ParseKey)), Setting{
		Name: "POLLER_KEY", Field: "Route.Key", Section: Delivery,
		Help: "the field that names a message's tenant, so that each has its own pace and outages", Takes: "`{body.tenant}`, `{attr.shop}`, `{message.group}`",
		More: "See [many tenants](tenants.md). Keys may be logged",
	})
	KeyRateLimit = declare(rate(), Setting{
		Name: "POLLER_KEY_RATE_LIMIT", Field: "Route.KeyRateLimit", Section: Delivery,
		Help: "messages started for each key, evenly spaced",
	})
	KeyConcurrency = declare(count(maxConcurrency), Setting{
		Name: "POLLER_KEY_CONCURRENCY", Field: "Route.KeyConcurrency", Section: Delivery, Blank: "up to half of the slots",
		Help: "calls at once for each key",
	})
	RunMaxMessages = declare(count(unbounded), Setting{
		Name: "POLLER_RUN_MAX_MESSAGES", Field: "Route.MaxMessages", Section: Delivery,
		Help: "most messages that one run receives",
	})
	RunMaxDuration = declare(duration(0, unbounded), Setting{
		Name: "POLLER_RUN_MAX_DURATION", Field: "Route.MaxDuration", Section: Delivery,
		Help: "longest time that one run handles messages",
		More: "Handlers are then cancelled, and the final flush follows",
	})
	RetryDelay = declare(duration(time.Second, 15*time.Minute).or(10*time.Second), Setting{
		Name: "POLLER_RETRY_DELAY", Field: "Route.RetryDelay", Section: Delivery,
		Help: "first backoff of a failed message",
		More: "It doubles with each receive, plus up to a fifth of jitter, to at most 15m",
	})
	RetryFor = declare(duration(time.Second, 14*24*time.Hour), Setting{
		Name: "POLLER_RETRY_FOR", Field: "Route.RetryFor", Section: Delivery, Blank: "until the queue's `maxReceiveCount`",
		Help: "how long to retry a message, from its first receive, before it is rejected",
		More: "See [how long a message is retried](trouble.md#how-long-a-message-is-retried)",
	})
	OutageFailures = declare(countOrOff(100_000).or(100), Setting{
		Name: "POLLER_OUTAGE_FAILURES", Field: "Route.OutageFailures", Section: Delivery,
		Help: "different messages that fail, with no success between them, before the target counts as down",
		More: "See [when a target is in trouble](trouble.md)",
	})
	RejectLastReceive = declare(offByDefault(), Setting{
		Name: "POLLER_REJECT_LAST_RECEIVE", Field: "Route.RejectLastReceive", Section: Delivery,
		Help: "copy a message that fails its last receive to the dead-letter queue, with its reason",
		More: "AWS's \"redrive to source\" cannot move such copies: see [dead letters](dead-letters.md)",
	})
	Filter = declare(text("pattern"), Setting{
		Name: "POLLER_FILTER", Field: "Route.Filter", Section: Delivery,
		Help: "deliver only the messages that match this JSON pattern",
		More: "See [filters](filters.md). It needs `POLLER_UNMATCHED`",
	})
	Unmatched = declare(keyword("action", "delete", "reject"), Setting{
		Name: "POLLER_UNMATCHED", Field: "Route.Unmatched", Section: Delivery,
		Help: "what becomes of a message that the filter does not match",
		More: "`reject` copies it to the dead-letter queue",
	})
	UnwrapSNS = declare(offByDefault(), Setting{
		Name: "POLLER_UNWRAP_SNS", Field: "Route.UnwrapSNS", Section: Delivery,
		Help: "deliver the message and attributes inside an SNS notification",
		More: "Other messages pass unchanged",
	})
)

// How a route receives and deletes.
var (
	BatchSize = declare(count(10_000).or(10), Setting{
		Name: "POLLER_BATCH_SIZE", Field: "Route.BatchSize", Section: Tuning,
		Help: "most messages in one receive, and in one call to a target that takes batches",
		More: "Over 10 needs such a target and a standard queue: see [large batches](targets.md#large-batches)",
	})
	BatchWindow = declare(duration(0, 5*time.Minute), Setting{
		Name: "POLLER_BATCH_WINDOW", Field: "Route.BatchWindow", Section: Tuning, Blank: "1s for a batch size over 10",
		Help: "longest that such a call waits to fill",
	})
	ParallelCycles = declare(count(maxConcurrency), Setting{
		Name: "POLLER_PARALLEL_CYCLES", Field: "Route.ParallelCycles", Section: Tuning, Blank: "adaptive",
		Help: "most cycles open at once",
		More: "1 is a plain loop of receive, handle, delete",
	})
	DeleteMode = declare(either("mode", "batch", "single"), Setting{
		Name: "POLLER_DELETE_MODE", Field: "Route.SingleDeletes", Section: Tuning,
		Help: "one delete request for each cycle, or for each message",
		More: "With `single`, the worker waits for its `DeleteMessage`",
	})
	Linger = declare(duration(0, time.Hour), Setting{
		Name: "POLLER_LINGER", Field: "Route.Linger", Section: Tuning, Blank: "adaptive",
		Help: "longest wait of a delete for its cycle's end",
		More: "By default about as long as a cycle takes, from 1s to 15s, but 50ms for a FIFO group that idle slots could serve",
	})
	WaitTime = declare(duration(time.Second, 20*time.Second).and(wholeSeconds).or(time.Second), Setting{
		Name: "POLLER_WAIT_TIME", Field: "Route.WaitTime", Section: Tuning,
		Help: "long poll, in whole seconds",
		More: "Waiting is billed Lambda time. A run that stays on an idle queue, under `POLLER_MAX_DELAY` or in `poller serve`, waits 20s by default",
	})
	IdleTimeout = declare(durationOrZero(), Setting{
		Name: "POLLER_IDLE_TIMEOUT", Field: "Route.IdleTimeout", Section: Tuning,
		Help: "keep polling an idle queue this long",
	})
)

func wholeSeconds(d time.Duration) error {
	if d%time.Second != 0 {
		return fmt.Errorf("must be whole seconds, not %v", d)
	}
	return nil
}

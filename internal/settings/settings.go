// Package settings declares each setting once, for the environment, the flags
// and the routes file alike, and turns their text into checked values.
package settings

import "strings"

// Scope says what a setting applies to.
type Scope int

// A routes file may give each route its own PerRoute and PerTarget settings.
const (
	PerRun    Scope = iota // shared by every route
	PerRoute               // one queue
	PerTarget              // one of the stock binary's targets
)

// A Setting is the declaration of one option.
type Setting struct {
	Name    string // the environment variable
	Scope   Scope
	Value   string // what kind of value it takes, for usage text
	Default string // in words, for usage text
	Help    string
}

// Flag is the setting's name on the command line, without the dashes.
func (s Setting) Flag() string {
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(s.Name, "POLLER_"), "_", "-"))
}

// Settings of a route.
var (
	Queue          = Setting{"POLLER_QUEUE", PerRoute, "queue", "", "queue URL, ARN or name"}
	Concurrency    = Setting{"POLLER_CONCURRENCY", PerRoute, "n", "10", "handler calls at once"}
	BatchSize      = Setting{"POLLER_BATCH_SIZE", PerRoute, "n", "10", "most messages in one receive, 1 to 10"}
	ParallelCycles = Setting{"POLLER_PARALLEL_CYCLES", PerRoute, "n", "adaptive", "most cycles open at once"}
	DeleteMode     = Setting{"POLLER_DELETE_MODE", PerRoute, "mode", "batch", "batch, or single for one delete request a message"}
	Linger         = Setting{"POLLER_LINGER", PerRoute, "duration", "50ms FIFO, 1s standard", "longest wait of a delete for its cycle's end"}
	WaitTime       = Setting{"POLLER_WAIT_TIME", PerRoute, "duration", "1s", "long poll, 1s to 20s"}
	IdleTimeout    = Setting{"POLLER_IDLE_TIMEOUT", PerRoute, "duration", "0s", "keep polling an idle queue this long"}
	HandlerTimeout = Setting{"POLLER_HANDLER_TIMEOUT", PerRoute, "duration", "the run's end", "time allowed for one call"}
	RetryDelay     = Setting{"POLLER_RETRY_DELAY", PerRoute, "duration", "10s", "first backoff of a failed message"}
	RunMaxMessages = Setting{"POLLER_RUN_MAX_MESSAGES", PerRoute, "n", "none", "most messages that one run receives"}
	RunMaxDuration = Setting{"POLLER_RUN_MAX_DURATION", PerRoute, "duration", "none", "longest time that one run handles messages"}
	RateLimit      = Setting{"POLLER_RATE_LIMIT", PerRoute, "rate", "none", "messages started, evenly spaced: 20/s, 600/m, 1000/h"}
	ActiveHours    = Setting{"POLLER_ACTIVE_HOURS", PerRoute, "hours", "always", `when to work: "01:00-05:00 Europe/Berlin"`}
	UnwrapSNS      = Setting{"POLLER_UNWRAP_SNS", PerRoute, "bool", "false", "deliver the message inside an SNS envelope"}
)

// Settings of a target.
var (
	Target                  = Setting{"POLLER_TARGET", PerTarget, "target", "", "http(s) URL, Lambda function ARN, SQS queue ARN, or print-and-delete"}
	HTTPMethod              = Setting{"POLLER_HTTP_METHOD", PerTarget, "method", "POST", "request method"}
	HTTPContentType         = Setting{"POLLER_HTTP_CONTENT_TYPE", PerTarget, "type", "application/json", "Content-Type of each request"}
	HTTPHeaders             = Setting{"POLLER_HTTP_HEADERS", PerTarget, "headers", "none", `extra headers, "Name: value" on a line each or as a JSON object; {secret} or {secret:key} stands for the secret`}
	HTTPSecret              = Setting{"POLLER_HTTP_SECRET", PerTarget, "secret", "none", "ARN or name of the Secrets Manager secret that the headers use"}
	HTTPSigV4               = Setting{"POLLER_HTTP_SIGV4", PerTarget, "service", "off", "sign requests for lambda (function URLs) or execute-api (API Gateway)"}
	HTTPWorkerHeaders       = Setting{"POLLER_HTTP_WORKER_HEADERS", PerTarget, "bool", "true", "send Elastic Beanstalk's worker headers"}
	HTTPSuccessStatuses     = Setting{"POLLER_HTTP_SUCCESS_STATUSES", PerTarget, "statuses", "200-299", "statuses that commit a message"}
	HTTPUnavailableStatuses = Setting{"POLLER_HTTP_UNAVAILABLE_STATUSES", PerTarget, "statuses", "401,403,429,502-504", "statuses that blame the target"}
	HTTPPermanentStatuses   = Setting{"POLLER_HTTP_PERMANENT_STATUSES", PerTarget, "statuses", "none", "statuses that send a message to the dead-letter queue at once"}
	SQSMaxMoves             = Setting{"POLLER_SQS_MAX_MOVES", PerTarget, "n", "3", "times that a queue target moves the same message"}
)

// Settings of a whole run.
var (
	Config           = Setting{"POLLER_CONFIG", PerRun, "file", "none", "several routes: a YAML or JSON file, or the JSON itself"}
	FlushMargin      = Setting{"POLLER_FLUSH_MARGIN", PerRun, "duration", "1s", "time kept free before the deadline"}
	ScheduleInterval = Setting{"POLLER_SCHEDULE_INTERVAL", PerRun, "duration", "1m", "time between ticks, for rates under one message a tick"}
	MaxInvocations   = Setting{"POLLER_MAX_INVOCATIONS", PerRun, "n", "1", "invocations that may share one tick's backlog"}
	Metrics          = Setting{"POLLER_METRICS", PerRun, "mode", "cloudwatch on Lambda, else off", "cloudwatch, emf or off"}
	MetricsNamespace = Setting{"POLLER_METRICS_NAMESPACE", PerRun, "name", "SQSPoller", "CloudWatch namespace"}
	MetricsDetailed  = Setting{"POLLER_METRICS_DETAILED", PerRun, "bool", "false", "also publish batch fill, flush reasons and buffer time"}
	LogLevel         = Setting{"POLLER_LOG_LEVEL", PerRun, "level", "info", "debug, info, warn or error"}
)

// All lists every setting, in the order of the usage text.
var All = []Setting{
	Queue, Target, Config,
	Concurrency, RateLimit, ActiveHours, RunMaxMessages, RunMaxDuration,
	HandlerTimeout, RetryDelay, UnwrapSNS,
	BatchSize, ParallelCycles, DeleteMode, Linger, WaitTime, IdleTimeout,
	HTTPMethod, HTTPContentType, HTTPHeaders, HTTPSecret, HTTPSigV4, HTTPWorkerHeaders,
	HTTPSuccessStatuses, HTTPUnavailableStatuses, HTTPPermanentStatuses, SQSMaxMoves,
	FlushMargin, ScheduleInterval, MaxInvocations,
	Metrics, MetricsNamespace, MetricsDetailed, LogLevel,
}

// An Error says which setting is wrong, and why.
type Error struct {
	Setting Setting
	Err     error
}

func (e *Error) Error() string { return e.Setting.Name + ": " + e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }

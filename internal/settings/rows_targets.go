package settings

// The targets other than HTTP.
var (
	SQSMaxMoves = declare(count(unbounded).or(3), Setting{
		Name: "POLLER_SQS_MAX_MOVES", Field: "QueueConfig.MaxMoves", Section: OtherTargets,
		Help: "times that queue targets move the same message",
	})
)

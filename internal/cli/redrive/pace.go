package redrive

import (
	"time"

	"github.com/poller/poller/internal/queue"
	"github.com/poller/poller/internal/settings"
)

const (
	maxConcurrency = 16
	// maxUndeleted is how long a slow redrive gathers sent messages for one
	// delete. A kill repeats those.
	maxUndeleted = 10 * time.Second
	// margin keeps rounding from putting one more send in a second.
	margin = time.Microsecond
)

// A pace is how a rate is kept: sends of up to size messages, a gap apart.
type pace struct {
	size int
	gap  time.Duration
	// lanes and concurrency are the sweep's, so that it takes little more than can be sent.
	lanes, concurrency int
}

// paceOf makes sends as large as it can, with no second over the rate.
func paceOf(rate settings.Rate) pace {
	spacing := rate.Spacing()
	if spacing == 0 {
		return pace{queue.MaxBatch, 0, queue.MaxBatch, maxConcurrency}
	}
	perSecond := int(float64(rate.Messages) / rate.Per.Seconds())
	if perSecond < queue.MaxBatch {
		return pace{1, spacing + margin, min(max(int(maxUndeleted/spacing), 1), queue.MaxBatch), 1}
	}
	sends := (perSecond + queue.MaxBatch - 1) / queue.MaxBatch
	size := perSecond / sends
	return pace{size, time.Second/time.Duration(sends) + margin, size, min(sends+1, maxConcurrency)}
}

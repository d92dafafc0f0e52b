package runner

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/poller/poller/internal/cycle"
	"github.com/poller/poller/internal/metrics"
)

// Metrics says where a run's metrics go. With neither CloudWatch nor EMF, there are none.
type Metrics struct {
	CloudWatch metrics.Client
	EMF        io.Writer
	Namespace  string
	Detailed   bool
}

// publish sends the metrics. It comes after the deletes, and can only warn.
func (rn *Runner) publish(ctx context.Context, b budget, results []Result) {
	m := rn.cfg.Metrics
	var data []metrics.Metric
	for _, r := range results {
		if r.StopReason == cycle.StopUnavailable {
			data = append(data, metrics.Count(r.Queue, "TargetUnavailable", 1))
		}
		if r.Received > 0 || r.Deleted+r.Failed+r.Abandoned > 0 { // a service's minute may end what another received
			data = append(data, metricsOf(r.Queue, &r.Result, m.Detailed)...)
		}
	}
	if len(data) == 0 {
		return
	}
	var err error
	if m.EMF != nil {
		err = metrics.WriteEMF(m.EMF, m.Namespace, time.Now(), data)
	}
	if m.CloudWatch != nil {
		ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), b.publishBy())
		defer cancel()
		err = errors.Join(err, metrics.Put(ctx, m.CloudWatch, m.Namespace, data))
	}
	if err != nil {
		rn.cfg.Logger.Warn("could not publish the metrics", "error", err.Error())
	}
}

func metricsOf(queue string, r *cycle.Result, detailed bool) []metrics.Metric {
	data := []metrics.Metric{
		metrics.Count(queue, "RequestsSaved", r.RequestsSaved()),
		metrics.Count(queue, "MessagesFailed", r.Failed+r.Rejected+r.Abandoned),
		{Queue: queue, Name: "FifoGroupLatency", Unit: metrics.Milliseconds, Samples: r.GroupLatency},
	}
	if detailed {
		data = append(data,
			metrics.Metric{Queue: queue, Name: "DeleteBatchFill", Unit: metrics.Items, Samples: r.BatchFill},
			metrics.Metric{Queue: queue, Name: "DeleteBufferTime", Unit: metrics.Milliseconds, Samples: r.BufferTime},
			metrics.Count(queue, "CycleEndFlushes", r.Flushes.CycleEnd),
			metrics.Count(queue, "LingerFlushes", r.Flushes.Linger),
			metrics.Count(queue, "FinalFlushes", r.Flushes.Final),
			metrics.Count(queue, "RetryFlushes", r.Flushes.Retry),
		)
	}
	return data
}

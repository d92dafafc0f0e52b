// Package metrics sends plain figures to CloudWatch, by PutMetricData or in the
// embedded metric format.
package metrics

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"github.com/poller/poller/internal/sdkfix"
)

const (
	dimension = "QueueName"

	maxValuesInDatum = 150
	// maxDataInCall is under CloudWatch's 1,000, so that full ones fit its 1 MB.
	maxDataInCall = 300
)

// The units in use.
const (
	Items        = types.StandardUnitCount
	Milliseconds = types.StandardUnitMilliseconds
)

// A Metric is one queue's samples under one name. With none, it is not sent.
type Metric struct {
	Queue, Name string
	Unit        types.StandardUnit
	// Samples counts how often each value was seen.
	Samples map[float64]int
}

// Count returns a metric of one sample.
func Count(queue, name string, n int) Metric {
	return Metric{Queue: queue, Name: name, Unit: Items, Samples: map[float64]int{float64(n): 1}}
}

func (m Metric) values() []float64 { return slices.Sorted(maps.Keys(m.Samples)) }

// Client is the part of the SDK's client in use.
type Client interface {
	PutMetricData(context.Context, *cloudwatch.PutMetricDataInput, ...func(*cloudwatch.Options)) (*cloudwatch.PutMetricDataOutput, error)
}

// Put sends the metrics as values and counts, so that percentiles work. It takes
// one call, short of dozens of busy routes.
func Put(ctx context.Context, client Client, namespace string, metrics []Metric) error {
	var data []types.MetricDatum
	for _, m := range metrics {
		for values := range slices.Chunk(m.values(), maxValuesInDatum) {
			datum := types.MetricDatum{
				MetricName: &m.Name, Unit: m.Unit, Values: values,
				Dimensions: []types.Dimension{{Name: aws.String(dimension), Value: &m.Queue}},
			}
			for _, value := range values {
				datum.Counts = append(datum.Counts, float64(m.Samples[value]))
			}
			data = append(data, datum)
		}
	}
	for data := range slices.Chunk(data, maxDataInCall) {
		// A retry after a lost answer would count everything twice.
		once := func(o *cloudwatch.Options) { o.Retryer, o.RetryMaxAttempts = sdkfix.ClockRetryer{}, 0 }
		if _, err := client.PutMetricData(ctx, &cloudwatch.PutMetricDataInput{Namespace: &namespace, MetricData: data}, once); err != nil {
			return fmt.Errorf("cloudwatch:PutMetricData: %w", err)
		}
	}
	return nil
}

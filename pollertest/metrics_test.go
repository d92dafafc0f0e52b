package pollertest_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"github.com/poller/poller/pollertest"
)

func dimension(name, value string) []types.Dimension {
	return []types.Dimension{{Name: &name, Value: &value}}
}

func TestMetricsArriveOverHTTPZippedOrNot(t *testing.T) {
	for _, plain := range []bool{false, true} {
		srv := pollertest.New(pollertest.Config{})
		config := listen(t, srv)
		config.DisableRequestCompression = plain
		_, err := cloudwatch.NewFromConfig(config).PutMetricData(t.Context(), &cloudwatch.PutMetricDataInput{
			Namespace: aws.String("Shop"),
			MetricData: []types.MetricDatum{
				{MetricName: aws.String("One"), Value: aws.Float64(90), Unit: "Count", Timestamp: aws.Time(time.Now()), Dimensions: dimension("QueueName", "orders")},
				{MetricName: aws.String("Many"), Values: []float64{1.5, 4}, Counts: []float64{2, 1}, StorageResolution: aws.Int32(1)},
				{MetricName: aws.String("Set"), StatisticValues: &types.StatisticSet{SampleCount: aws.Float64(4), Sum: aws.Float64(10), Minimum: aws.Float64(1), Maximum: aws.Float64(4)}},
			},
		})
		must(t, err)
		got := srv.Metrics()
		check(t, "metrics", got, []pollertest.Metric{
			{Namespace: "Shop", Name: "One", Unit: "Count", Dimensions: map[string]string{"QueueName": "orders"}, Values: []float64{90}, Counts: []float64{1}},
			{Namespace: "Shop", Name: "Many", Unit: "None", Values: []float64{1.5, 4}, Counts: []float64{2, 1}},
			{Namespace: "Shop", Name: "Set", Unit: "None", Values: []float64{2.5}, Counts: []float64{4}},
		})
		check(t, "sum", got[1].Sum(), 7)
		check(t, "samples", got[1].Samples(), 3)
	}
}

func TestOneBadDatumRefusesTheCall(t *testing.T) {
	const (
		invalid     = "*types.InvalidParameterValueException InvalidParameterValue 400"
		combination = "*types.InvalidParameterCombinationException InvalidParameterCombination 400"
	)
	srv := pollertest.New(pollertest.Config{})
	client := cloudwatch.NewFromConfig(listen(t, srv))
	put := func(namespace, want string, data ...types.MetricDatum) {
		t.Helper()
		in := &cloudwatch.PutMetricDataInput{Namespace: &namespace, MetricData: data}
		_, err := srv.PutMetricData(t.Context(), in)
		check(t, "in process", describe(err), want)
		_, err = client.PutMetricData(t.Context(), in)
		check(t, "over HTTP", describe(err), want)
	}
	one := aws.Float64(1)
	good := types.MetricDatum{MetricName: aws.String("Good"), Value: one}
	bad := func(want string, d types.MetricDatum) {
		t.Helper()
		d.MetricName = aws.String("Bad")
		put("Shop", want, good, d)
	}
	put("AWS/SQS", invalid, good)
	put("Shop", invalid, slices.Repeat([]types.MetricDatum{good}, 1001)...)
	bad(combination, types.MetricDatum{})
	bad(combination, types.MetricDatum{Value: one, Values: []float64{1}})
	bad(invalid, types.MetricDatum{Value: aws.Float64(math.NaN())})
	bad(invalid, types.MetricDatum{Values: []float64{math.Inf(1)}})
	bad(invalid, types.MetricDatum{Values: make([]float64, 151)})
	bad(invalid, types.MetricDatum{Values: []float64{1, 2}, Counts: []float64{1}})
	bad(invalid, types.MetricDatum{Value: one, Unit: "Furlongs"})
	bad(invalid, types.MetricDatum{Value: one, Timestamp: aws.Time(time.Now().Add(3 * time.Hour))})
	bad(invalid, types.MetricDatum{Value: one, Timestamp: aws.Time(time.Now().AddDate(0, 0, -15))})
	bad(invalid, types.MetricDatum{Value: one, Dimensions: dimension("QueueName", " ")})
	bad(invalid, types.MetricDatum{Value: one, Dimensions: dimension("QueueName", "é")})
	bad(invalid, types.MetricDatum{Value: one, Dimensions: dimension(":name", "a")})
	check(t, "metrics", srv.Metrics(), nil)
}

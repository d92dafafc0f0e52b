package pollertest

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
)

const (
	maxDatums     = 1000
	maxValues     = 150
	maxDimensions = 30
	maxMagnitude  = 0x1p360
)

// Metric is one datum that PutMetricData accepted. A single value has a count
// of 1, and a statistic set is kept as its mean.
type Metric struct {
	Namespace  string
	Name       string
	Unit       string
	Dimensions map[string]string
	Values     []float64
	Counts     []float64 // how often each of Values occurred
}

// Sum returns the sum of all samples.
func (m Metric) Sum() float64 {
	sum := 0.0
	for i, value := range m.Values {
		sum += value * m.Counts[i]
	}
	return sum
}

// Samples returns the number of samples.
func (m Metric) Samples() int {
	n := 0.0
	for _, count := range m.Counts {
		n += count
	}
	return int(math.Round(n))
}

// Metrics returns every datum accepted so far, in order.
func (s *Server) Metrics() []Metric {
	s.lock()
	defer s.unlock()
	return slices.Clone(s.metrics)
}

// PutMetricData is the CloudWatch action of that name. One bad datum refuses
// the whole call.
func (s *Server) PutMetricData(ctx context.Context, in *cloudwatch.PutMetricDataInput, _ ...func(*cloudwatch.Options)) (*cloudwatch.PutMetricDataOutput, error) {
	err := s.do(newRequest(ctx, "PutMetricData", nil), func() error {
		if refused := checkMetrics(in, s.now); refused != nil {
			return refused
		}
		for _, d := range in.MetricData {
			s.metrics = append(s.metrics, newMetric(*in.Namespace, d))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &cloudwatch.PutMetricDataOutput{}, nil
}

func newMetric(namespace string, d types.MetricDatum) Metric {
	m := Metric{
		Namespace: namespace, Name: *d.MetricName, Unit: string(cmp.Or(d.Unit, types.StandardUnitNone)),
		Dimensions: map[string]string{}, Values: slices.Clone(d.Values), Counts: slices.Clone(d.Counts),
	}
	for _, dimension := range d.Dimensions {
		m.Dimensions[*dimension.Name] = *dimension.Value
	}
	if d.Value != nil {
		m.Values = []float64{*d.Value}
	}
	if set := d.StatisticValues; set != nil {
		m.Values, m.Counts = []float64{*set.Sum / *set.SampleCount}, []float64{*set.SampleCount}
	}
	if len(m.Counts) == 0 {
		m.Counts = slices.Repeat([]float64{1}, len(m.Values))
	}
	return m
}

func invalidMetric(format string, args ...any) *refusal {
	return refuse("InvalidParameterValueException", format, args...)
}

func checkMetrics(in *cloudwatch.PutMetricDataInput, now time.Time) *refusal {
	switch {
	case in.Namespace == nil || len(in.MetricData) == 0:
		return refuse("MissingRequiredParameterException", "The parameters Namespace and MetricData are required.")
	case !isLabel(in.Namespace, 255) || strings.HasPrefix(*in.Namespace, ":") || strings.HasPrefix(*in.Namespace, "AWS/"):
		return invalidMetric("The value %q for parameter Namespace is invalid.", *in.Namespace)
	case len(in.MetricData) > maxDatums:
		return invalidMetric("The collection MetricData must not have a size greater than %d.", maxDatums)
	}
	for _, d := range in.MetricData {
		if refused := cmp.Or(checkLabels(d, now), checkValues(d)); refused != nil {
			return refused
		}
	}
	return nil
}

// isLabel says if s is 1 to limit printable ASCII characters, not all blank.
func isLabel(s *string, limit int) bool {
	return s != nil && len(*s) <= limit && strings.TrimSpace(*s) != "" &&
		!strings.ContainsFunc(*s, func(c rune) bool { return c < ' ' || c > '~' })
}

func checkLabels(d types.MetricDatum, now time.Time) *refusal {
	switch {
	case d.MetricName == nil:
		return refuse("MissingRequiredParameterException", "The parameter MetricName is required.")
	case !isLabel(d.MetricName, 255):
		return invalidMetric("The value %q for parameter MetricName is invalid.", *d.MetricName)
	case d.Unit != "" && !slices.Contains(d.Unit.Values(), d.Unit):
		return invalidMetric("The value %q for parameter Unit is invalid.", d.Unit)
	case d.StorageResolution != nil && *d.StorageResolution != 1 && *d.StorageResolution != 60:
		return invalidMetric("The parameter StorageResolution must be 1 or 60.")
	case d.Timestamp != nil && (now.Sub(*d.Timestamp) > 14*24*time.Hour || d.Timestamp.Sub(now) > 2*time.Hour):
		return invalidMetric("The parameter Timestamp must be within the past two weeks or the next two hours.")
	case len(d.Dimensions) > maxDimensions:
		return invalidMetric("The collection Dimensions must not have a size greater than %d.", maxDimensions)
	}
	seen := map[string]bool{}
	for _, dimension := range d.Dimensions {
		name := aws.ToString(dimension.Name)
		if !isLabel(&name, 255) || name[0] == ':' || seen[name] || !isLabel(dimension.Value, 1024) {
			return invalidMetric("The dimension %q is repeated or has an invalid name or value.", name)
		}
		seen[name] = true
	}
	return nil
}

func checkValues(d types.MetricDatum) *refusal {
	forms, numbers := 0, slices.Concat(d.Values, d.Counts)
	if len(d.Values) > 0 {
		forms++
	}
	if d.Value != nil {
		forms, numbers = forms+1, append(numbers, *d.Value)
	}
	if set := d.StatisticValues; set != nil {
		if set.Sum == nil || set.Minimum == nil || set.Maximum == nil || aws.ToFloat64(set.SampleCount) <= 0 {
			return invalidMetric("StatisticValues needs Sum, Minimum, Maximum and a SampleCount above 0.")
		}
		forms, numbers = forms+1, append(numbers, *set.Sum, *set.Minimum, *set.Maximum, *set.SampleCount)
	}
	switch {
	case forms != 1:
		return refuse("InvalidParameterCombinationException", "Exactly one of Value, Values and StatisticValues must be set.")
	case len(d.Values) > maxValues:
		return invalidMetric("The collection Values must not have a size greater than %d.", maxValues)
	case len(d.Counts) > 0 && len(d.Counts) != len(d.Values):
		return invalidMetric("The parameters Values and Counts must be of the same size.")
	case slices.ContainsFunc(d.Counts, func(n float64) bool { return n < 0 }):
		return invalidMetric("The parameter Counts must not be negative.")
	case slices.ContainsFunc(numbers, func(n float64) bool { return math.IsNaN(n) || math.Abs(n) > maxMagnitude }):
		return invalidMetric("A value is not a number between -2^360 and 2^360.")
	}
	return nil
}

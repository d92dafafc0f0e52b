package metrics

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"
)

const maxValuesInLine = 100

// emfHeader tells CloudWatch which of a line's other keys are metrics.
type emfHeader struct {
	Timestamp         int64
	CloudWatchMetrics []emfDirective
}

type emfDirective struct {
	Namespace  string
	Dimensions [][]string
	Metrics    []emfMetric
}

type emfMetric struct{ Name, Unit string }

// WriteEMF writes the metrics as log lines from which CloudWatch takes them. The
// format has no counts, so each sample is written out.
func WriteEMF(w io.Writer, namespace string, now time.Time, metrics []Metric) error {
	encoder := json.NewEncoder(w)
	for _, m := range metrics {
		var samples []float64
		for _, value := range m.values() {
			samples = append(samples, slices.Repeat([]float64{value}, m.Samples[value])...)
		}
		for samples := range slices.Chunk(samples, maxValuesInLine) {
			if err := encoder.Encode(emfLine(namespace, now, m, samples)); err != nil {
				return fmt.Errorf("write %s: %w", m.Name, err)
			}
		}
	}
	return nil
}

// emfLine is a map, since the metric's name is one of its keys.
func emfLine(namespace string, now time.Time, m Metric, samples []float64) map[string]any {
	directive := emfDirective{namespace, [][]string{{dimension}}, []emfMetric{{m.Name, string(m.Unit)}}}
	line := map[string]any{"_aws": emfHeader{now.UnixMilli(), []emfDirective{directive}}, dimension: m.Queue, m.Name: samples}
	if len(samples) == 1 {
		line[m.Name] = samples[0]
	}
	return line
}

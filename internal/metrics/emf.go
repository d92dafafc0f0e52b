package metrics

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"
)

const maxValuesInLine = 100

// WriteEMF writes the metrics as log lines from which CloudWatch takes them. The
// format has no counts, so each sample is written out.
func WriteEMF(w io.Writer, namespace string, now time.Time, metrics []Metric) error {
	for _, m := range metrics {
		var samples []float64
		for _, value := range m.values() {
			samples = append(samples, slices.Repeat([]float64{value}, m.Samples[value])...)
		}
		for samples := range slices.Chunk(samples, maxValuesInLine) {
			values, err := json.Marshal(samples)
			if err != nil {
				return fmt.Errorf("encode %s: %w", m.Name, err)
			}
			if len(samples) == 1 {
				values = values[1 : len(values)-1]
			}
			// Names are checked to be plain ASCII, which %q quotes as JSON does.
			_, err = fmt.Fprintf(w, `{"_aws":{"Timestamp":%d,"CloudWatchMetrics":[{"Namespace":%q,"Dimensions":[[%q]],"Metrics":[{"Name":%q,"Unit":%q}]}]},%[3]q:%[6]q,%[4]q:%[7]s}`+"\n",
				now.UnixMilli(), namespace, dimension, m.Name, m.Unit, m.Queue, values)
			if err != nil {
				return fmt.Errorf("write %s: %w", m.Name, err)
			}
		}
	}
	return nil
}

package pollertest

import (
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"path"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	"github.com/aws/smithy-go/encoding/cbor"
)

const (
	cborProtocol   = "rpc-v2-cbor"
	cborType       = "application/cbor"
	maxMetricsSize = 1 << 20 // as sent, so after compression
)

func (s *Server) serveCloudWatch(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Smithy-Protocol", cborProtocol)
	status, body := http.StatusOK, cbor.Map{}
	if err := s.putMetricData(w, r); err != nil {
		refused := refusalOf(w, err)
		status = refused.status
		body["__type"], body["message"] = cbor.String("com.amazonaws.cloudwatch#"+refused.shape), cbor.String(refused.text)
	}
	write(w, status, cborType, cbor.Encode(body))
}

func (s *Server) putMetricData(w http.ResponseWriter, r *http.Request) error {
	action := path.Base(r.URL.Path)
	if action != "PutMetricData" {
		return s.unsupported(r.Context(), action)
	}
	in, err := readMetrics(w, r)
	if err != nil {
		return s.unreadable(r.Context(), action, err)
	}
	_, err = s.PutMetricData(r.Context(), in)
	return err
}

func readMetrics(w http.ResponseWriter, r *http.Request) (*cloudwatch.PutMetricDataInput, error) {
	body := http.MaxBytesReader(w, r.Body, maxMetricsSize)
	if r.Header.Get("Content-Encoding") == "gzip" {
		unzipped, err := gzip.NewReader(body)
		if err != nil {
			return nil, err
		}
		body = http.MaxBytesReader(w, unzipped, maxRequestSize)
	}
	raw, err := io.ReadAll(body)
	if err != nil {
		return nil, err
	}
	root, err := cbor.Decode(raw)
	if err != nil {
		return nil, err
	}
	var d decoder
	fields := as[cbor.Map](&d, root)
	in := &cloudwatch.PutMetricDataInput{Namespace: d.text(fields["Namespace"])}
	for _, v := range as[cbor.List](&d, fields["MetricData"]) {
		in.MetricData = append(in.MetricData, d.datum(as[cbor.Map](&d, v)))
	}
	return in, d.err
}

// decoder reads optional CBOR values and keeps the first error.
type decoder struct{ err error }

func as[T cbor.Value](d *decoder, v cbor.Value) T {
	typed, ok := v.(T)
	if !ok && v != nil {
		d.err = cmp.Or(d.err, fmt.Errorf("found %T in place of %T", v, typed))
	}
	return typed
}

func (d *decoder) text(v cbor.Value) *string {
	if v == nil {
		return nil
	}
	return aws.String(string(as[cbor.String](d, v)))
}

func (d *decoder) number(v cbor.Value) *float64 {
	if v == nil {
		return nil
	}
	n, err := cbor.AsFloat64(v)
	d.err = cmp.Or(d.err, err)
	return &n
}

func (d *decoder) numbers(v cbor.Value) []float64 {
	var numbers []float64
	for _, item := range as[cbor.List](d, v) {
		numbers = append(numbers, aws.ToFloat64(d.number(item)))
	}
	return numbers
}

func (d *decoder) datum(fields cbor.Map) types.MetricDatum {
	datum := types.MetricDatum{
		MetricName: d.text(fields["MetricName"]),
		Unit:       types.StandardUnit(as[cbor.String](d, fields["Unit"])),
		Value:      d.number(fields["Value"]),
		Values:     d.numbers(fields["Values"]),
		Counts:     d.numbers(fields["Counts"]),
	}
	for _, v := range as[cbor.List](d, fields["Dimensions"]) {
		pair := as[cbor.Map](d, v)
		datum.Dimensions = append(datum.Dimensions, types.Dimension{Name: d.text(pair["Name"]), Value: d.text(pair["Value"])})
	}
	if set := as[cbor.Map](d, fields["StatisticValues"]); set != nil {
		datum.StatisticValues = &types.StatisticSet{
			SampleCount: d.number(set["SampleCount"]), Sum: d.number(set["Sum"]),
			Minimum: d.number(set["Minimum"]), Maximum: d.number(set["Maximum"]),
		}
	}
	if n := d.number(fields["StorageResolution"]); n != nil {
		datum.StorageResolution = aws.Int32(int32(*n))
	}
	if v := fields["Timestamp"]; v != nil {
		at, err := cbor.AsTime(v)
		datum.Timestamp, d.err = &at, cmp.Or(d.err, err)
	}
	return datum
}

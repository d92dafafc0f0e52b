package cost

// Prices are in US dollars.
type Prices struct {
	SQS            float64 `json:"sqs"`            // a million requests to a standard queue
	SQSFIFO        float64 `json:"sqsFifo"`        // a million requests to a FIFO queue
	LambdaGBSecond float64 `json:"lambdaGbSecond"` // a second of a gigabyte
	LambdaRequests float64 `json:"lambdaRequests"` // a million invocations
	Metric         float64 `json:"metric"`         // a custom metric for a month
	MetricCalls    float64 `json:"metricCalls"`    // a thousand PutMetricData calls
	TableWrites    float64 `json:"tableWrites"`    // a million DynamoDB writes of 1 KB, on demand
	TableReads     float64 `json:"tableReads"`     // a million consistent reads
}

// ListPrices are those of us-east-1 and arm64, as third parties quoted them in
// 2026. They were not read from AWS's own price list.
var ListPrices = Prices{
	SQS:            0.40,
	SQSFIFO:        0.50,
	LambdaGBSecond: 0.0000133334,
	LambdaRequests: 0.20,
	Metric:         0.30,
	MetricCalls:    0.01,
	TableWrites:    0.625,
	TableReads:     0.125,
}

// A Bill is a month's dollars, before any free tier.
type Bill struct {
	SQS     float64 `json:"sqs"`
	Lambda  float64 `json:"lambda"`
	Metrics float64 `json:"metrics"`
	Table   float64 `json:"table"`
	Total   float64 `json:"total"`
}

// Monthly prices a month of days on which the workload uses u.
func (p Prices) Monthly(w Workload, u Usage) Bill {
	perMillion := p.SQS
	if w.FIFO {
		perMillion = p.SQSFIFO
	}
	gigabytes := float64(w.MemoryMB) / 1024
	b := Bill{
		SQS:     Days * u.SQSRequests() / 1e6 * perMillion,
		Lambda:  Days * (u.LambdaSeconds*gigabytes*p.LambdaGBSecond + u.Invocations/1e6*p.LambdaRequests),
		Metrics: u.Metrics*p.Metric + Days*u.MetricCalls/1e3*p.MetricCalls,
		Table:   Days * (u.TableWrites*p.TableWrites + u.TableReads*p.TableReads) / 1e6,
	}
	b.Total = b.SQS + b.Lambda + b.Metrics + b.Table
	return b
}

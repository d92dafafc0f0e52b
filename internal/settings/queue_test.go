package settings

import (
	"strings"
	"testing"
)

var goodQueues = map[string]QueueRef{
	"orders":                         {Name: "orders"},
	"\tOrders_2-b.fifo\n":            {Name: "Orders_2-b.fifo"},
	strings.Repeat("q", 80):          {Name: strings.Repeat("q", 80)},
	"arn:aws:sqs:eu-west-1:123:q":    {Name: "q", Region: "eu-west-1", Account: "123"},
	"arn:aws-cn:sqs:cn-north-1:1:q":  {Name: "q", Region: "cn-north-1", Account: "1"},
	"http://127.0.0.1:9324/queue/q/": {Name: "q", Account: "queue", URL: "http://127.0.0.1:9324/queue/q"},
}

var badQueues = map[string]string{
	" ":                                 "not set",
	"my queue":                          "not a queue name",
	"orders.FIFO":                       "not a queue name",
	".fifo":                             "not a queue name",
	"größe":                             "not a queue name",
	strings.Repeat("q", 76) + ".fifo":   "not a queue name",
	strings.Repeat("q", maxQueueText+1): "limit of 2048",
	"arn:aws:sns:us-east-1:123:topic":   "not a queue ARN",
	"arn:aws:sqs::123:orders":           "not a queue ARN",
	"arn:aws:sqs:us-east-1:123:":        "not a queue name",
	"ftp://host/123/orders":             "not a queue URL",
	"https://host/orders":               "not a queue URL",
	"https://host//orders":              "not a queue URL",
	"https://host/123/orders?hunter2":   "not a queue URL",
	"https://me:hunter2@host/123/q":     "not a queue URL",
}

func TestQueueIsReadFromNameARNOrURL(t *testing.T) {
	for text, want := range goodQueues {
		if got, err := ParseQueue(text); got != want || err != nil {
			t.Errorf("ParseQueue(%q) = %+v, %v; want %+v", text, got, err, want)
		}
	}
}

func TestQueueURLGivesItsRegion(t *testing.T) {
	for host, want := range map[string]string{
		"sqs.us-east-1.amazonaws.com":                    "us-east-1",
		"SQS.EU-WEST-1.amazonaws.com":                    "eu-west-1",
		"sqs-fips.us-gov-west-1.amazonaws.com":           "us-gov-west-1",
		"sqs.cn-north-1.amazonaws.com.cn":                "cn-north-1",
		"eu-west-1.queue.amazonaws.com":                  "eu-west-1",
		"vpce-1a2b.sqs.ap-south-2.vpce.amazonaws.com":    "ap-south-2",
		"sqs.eu-north-1.localhost.localstack.cloud:4566": "eu-north-1",
		"queue.amazonaws.com":                            "us-east-1",
		"Queue.AmazonAWS.com.:443":                       "us-east-1",
		"sqs.eu-west-1.api.aws":                          "eu-west-1",
		"localhost:4566/queue/eu-west-2":                 "eu-west-2",
		"queue.example.com":                              "",
		"localhost:4566":                                 "",
	} {
		got, err := ParseQueue("https://" + host + "/123456789012/orders.fifo")
		if err != nil || got.Region != want || got.Account != "123456789012" || !got.FIFO() {
			t.Errorf("%s: got %+v, %v; want a FIFO queue in %q", host, got, err, want)
		}
	}
}

func TestQueueURLIsToldFromAWebhooks(t *testing.T) {
	const path = "/000000000000/out"
	for _, c := range []struct {
		text, source, endpoint string
		want                   bool
	}{
		{"https://sqs.eu-west-1.amazonaws.com" + path, "", "", true},
		{"https://queue.amazonaws.com" + path, "", "", true},
		{"http://localhost:4566" + path, "", "http://127.0.0.1:4566", true},
		{"http://[::1]:4566" + path + "/", "", "http://localstack:4566/", true},
		{"https://SQS.example.com:443" + path, "", "https://sqs.example.com", true},
		{"http://localhost:9324/queue/out", "", "http://127.0.0.1:9324", true},
		{"http://localhost:9324" + path, "http://127.0.0.1:9324/000000000000/in", "", true},
		{"http://localhost:8080" + path, "", "http://localhost:4566", false},
		{"http://localhost:4566/hooks/out", "", "http://localhost:4566", false},
		{"https://example.com" + path, "", "", false},
		{"https://example.com:443/queue/out", "https://sqs.eu-west-1.amazonaws.com/123456789012/in", "https://sqs.example.com:443", false},
		{"out", "", "", false},
	} {
		source, _ := ParseQueue(c.source)
		if got := IsQueueURL(c.text, source, func() string { return c.endpoint }); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestBadQueueIsRefusedWithoutQuotingAURL(t *testing.T) {
	for text, want := range badQueues {
		_, err := ParseQueue(text)
		wantError(t, text, err, want)
		if err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: the error quotes the secret: %v", text, err)
		}
	}
}

func FuzzParseQueue(f *testing.F) {
	seed(f, goodQueues)
	seed(f, badQueues)
	f.Fuzz(func(t *testing.T, text string) {
		ref, err := ParseQueue(text)
		if err != nil {
			wantShort(t, err)
			return
		}
		if base := strings.TrimSuffix(ref.Name, ".fifo"); base == "" || len(ref.Name) > 80 || strings.ContainsAny(base, "./: ") {
			t.Fatalf("accepted the name %q", ref.Name)
		}
		if ref.URL == "" {
			return
		}
		if again, err := ParseQueue(ref.URL); again != ref && len(ref.URL) <= maxQueueText {
			t.Fatalf("%+v reads back as %+v, %v", ref, again, err)
		}
	})
}

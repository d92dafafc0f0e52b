package target_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/poller/poller/internal/queue"
	"github.com/poller/poller/internal/settings"
	"github.com/poller/poller/target"
)

// A bodyKeeper answers at once, and keeps the request's body as net/http does.
type bodyKeeper struct{ body io.Reader }

func (k *bodyKeeper) Do(req *http.Request) (*http.Response, error) {
	k.body = req.Body
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(`{"SecretString":"s"}`))}, nil
}

func TestARequestsBodyEndsCleanlyAfterAWSHasAnswered(t *testing.T) {
	for name, call := range map[string]func(aws.Config) error{
		"Lambda": func(cfg aws.Config) error {
			l := must(target.NewLambda(target.LambdaConfig{Client: lambda.NewFromConfig(cfg), Function: functionARN}))
			return l.Handle(t.Context(), standardBatch("a"))
		},
		"SQS": func(cfg aws.Config) error {
			_, err := queue.New(sqs.NewFromConfig(cfg), settings.QueueRef{Name: "orders", URL: "orders"}).Receive(t.Context(), nil, queue.Poll{Max: 1})
			return err
		},
		"Secrets Manager": func(cfg aws.Config) error {
			return must(target.NewHTTP(bearer("http://127.0.0.1", cfg))).Ready(t.Context())
		},
	} {
		keeper := &bodyKeeper{}
		if err := call(aws.Config{Region: "us-east-1", Credentials: aws.AnonymousCredentials{}, HTTPClient: keeper}); err != nil {
			t.Fatal(err)
		}
		if _, err := io.Copy(io.Discard, keeper.body); err != nil {
			t.Errorf("%s: net/http would close the connection for %v", name, err)
		}
	}
}

package target

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/awserror"
	"github.com/poller/poller/internal/sdkfix"
)

// maxEventBytes is Lambda's 6 MB in its smaller reading, which leaves room for
// the envelope.
const maxEventBytes = 6_000_000

// maxFunctionRef is checked apart: a counted pattern is slow to compile at each cold start.
const maxFunctionRef = 400

// functionRef matches a name or an ARN, and captures the region.
var functionRef = regexp.MustCompile(`^(?:arn:[a-z-]+:lambda:([a-z0-9-]+):\d{12}:function:)?[\w.-]+(?::[\w$.-]+)?$`)

// LambdaConfig describes a [Lambda] target. Both fields are required.
type LambdaConfig struct {
	Client poller.LambdaClient
	// Function is an ARN or a name, with or without a version or an alias. An
	// ARN also sets the region.
	Function string
}

// Lambda invokes a function with the event of Lambda's own SQS trigger, and
// reads batchItemFailures by that trigger's rules.
type Lambda struct {
	client           poller.LambdaClient
	function, region string
}

// NewLambda checks cfg and returns its target.
func NewLambda(cfg LambdaConfig) (*Lambda, error) {
	var bad problems
	if cfg.Client == nil {
		bad.check("Client", errors.New("not set"))
	}
	ref := functionRef.FindStringSubmatch(cfg.Function)
	if ref == nil || len(cfg.Function) > maxFunctionRef {
		bad.check("Function", fmt.Errorf("%.200q is not a function such as arn:aws:lambda:us-east-1:123456789012:function:ship", cfg.Function))
	}
	if len(bad) > 0 {
		return nil, errors.Join(bad...)
	}
	return &Lambda{client: cfg.Client, function: cfg.Function, region: ref[1]}, nil
}

// Handle is a [poller.BatchHandler]. It invokes the function and waits for its
// answer; a batch over 6 MB takes several invocations, one after another.
func (l *Lambda) Handle(ctx context.Context, msgs []poller.Message) error {
	records := make([]parcel[[]byte], len(msgs))
	for i := range msgs {
		msg := &msgs[i]
		encoded, err := jsonLine(newRecord(msg))
		if len(encoded) > maxEventBytes {
			err = poller.Permanent(fmt.Errorf("the message takes %d bytes as an event, over Lambda's limit of 6 MB", len(encoded)))
		}
		records[i] = parcel[[]byte]{id: msg.ID, group: orderedGroup(msg), payload: encoded, size: len(encoded), err: err}
	}
	return sendSplit(ctx, records, callLimit{len(records), maxEventBytes}, l.send).Err()
}

// Probe checks that the function exists and may be invoked, without running it.
func (l *Lambda) Probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, awsTimeout)
	defer cancel()
	// An emulator may run the function after all, so the event is a valid one.
	_, err := l.invoke(ctx, types.InvocationTypeDryRun, encodeEvent(nil))
	return err
}

func (l *Lambda) send(ctx context.Context, records []parcel[[]byte]) (poller.Failures, error) {
	out, err := l.invoke(ctx, types.InvocationTypeRequestResponse, encodeEvent(records))
	switch {
	case refusedContent(err):
		return failAll(records, err), nil
	case err != nil:
		return nil, blameTarget(ctx, err)
	}
	failures, err := itemFailures(out.Payload, records)
	if out.FunctionError != nil {
		err = functionError(out.Payload)
	}
	if err != nil {
		failures = failAll(records, err)
	}
	// The request id finds the invocation in the function's own log.
	if request, _ := awsmiddleware.GetRequestIDMetadata(out.ResultMetadata); request != "" {
		for id, err := range failures {
			failures[id] = fmt.Errorf("%w (request id %s)", err, request)
		}
	}
	return failures, nil
}

func (l *Lambda) invoke(ctx context.Context, kind types.InvocationType, event []byte) (*lambda.InvokeOutput, error) {
	in := &lambda.InvokeInput{FunctionName: &l.function, InvocationType: kind, Payload: event}
	out, err := l.client.Invoke(ctx, in, func(o *lambda.Options) {
		// A retry after a broken connection could run the function twice at once.
		o.Retryer = sdkfix.ClockRetryer{}
		o.HTTPClient = sdkfix.PlainBody(o.HTTPClient)
		if l.region != "" {
			o.Region = l.region
		}
	})
	if err != nil {
		return nil, awserror.Describe("lambda:InvokeFunction", l.function, err)
	}
	return out, nil
}

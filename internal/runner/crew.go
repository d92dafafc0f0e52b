package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/aws/aws-lambda-go/lambdacontext"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/poller/poller/internal/cycle"
	"github.com/poller/poller/internal/sdkfix"
)

const helperStartTimeout = 3 * time.Second

// LambdaClient is the part of the SDK's client that starts helpers.
type LambdaClient interface {
	Invoke(context.Context, *lambda.InvokeInput, ...func(*lambda.Options)) (*lambda.InvokeOutput, error)
}

// helperTerms mark an event as a helper's.
type helperTerms struct {
	// Until is the deadline of the tick that started it.
	Until time.Time `json:"until"`
	// Sharers is how many invocations divide the rate limit.
	Sharers int `json:"sharers"`
}

// A crew is the helpers that one tick may start, over all of its routes.
type crew struct {
	lambda   LambdaClient
	function string

	mu    sync.Mutex
	spare int
}

// newCrew returns nil outside Lambda, and in a helper: helpers start no others.
func (rn *Runner) newCrew(ctx context.Context, ev event) *crew {
	invocation, onLambda := lambdacontext.FromContext(ctx)
	if rn.cfg.MaxInvocations < 2 || !onLambda || ev.tick.IsZero() || ev.helper != nil {
		return nil
	}
	return &crew{lambda: rn.cfg.Lambda, function: invocation.InvokedFunctionArn, spare: rn.cfg.MaxInvocations - 1}
}

// Reserve implements [cycle.Crew].
func (c *crew) Reserve(n int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	n = min(n, c.spare)
	c.spare -= n
	return n
}

// A routeCrew starts helpers for one route.
type routeCrew struct {
	*crew
	route string
	until time.Time
}

// Start implements [cycle.Crew].
func (c routeCrew) Start(ctx context.Context, share cycle.Share) error {
	payload, err := json.Marshal(struct {
		Routes      []string    `json:"routes"`
		MaxMessages int         `json:"maxMessages,omitempty"`
		Helper      helperTerms `json:"helper"`
	}{[]string{c.route}, share.MaxMessages, helperTerms{c.until, share.Sharers}})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, helperStartTimeout)
	defer cancel()
	in := &lambda.InvokeInput{FunctionName: &c.function, InvocationType: types.InvocationTypeEvent, Payload: payload}
	// A retry after a lost answer would start the same share twice.
	_, err = c.lambda.Invoke(ctx, in, func(o *lambda.Options) { o.Retryer, o.RetryMaxAttempts = sdkfix.ClockRetryer{}, 0 })
	if err != nil {
		return fmt.Errorf("lambda:InvokeFunction on %s: %w", c.function, err)
	}
	return nil
}

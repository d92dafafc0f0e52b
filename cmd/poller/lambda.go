package main

import (
	"context"
	"encoding/json"
	"os"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/host"
)

// serveLambda is the bootstrap. A bad setting fails each invocation, where
// whoever deployed the function will see it.
func serveLambda() {
	var p *poller.Poller
	plan, err := newPlan(context.Background(), source{env: os.Getenv}, planOptions{stdout: os.Stdout, log: os.Stderr})
	if err == nil {
		p, err = poller.New(plan.config)
	}
	host.Serve(func(ctx context.Context, event json.RawMessage) (poller.Report, error) {
		report, err := p.Invoke(ctx, event)
		return report, plan.explain(err)
	}, err)
}

package poller

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/poller/poller/internal/host"
	"github.com/poller/poller/internal/settings"
)

// Start runs handler on the queue that the POLLER_* environment variables
// describe. On Lambda it serves invocations for ever. Elsewhere it drains the
// queue once and returns, even if messages failed, or exits with status 1 on an
// error; Ctrl-C and SIGTERM flush first.
func Start(handler Handler) { start(func(r *Route) { r.Handler = handler }) }

// StartBatch is [Start] for a [BatchHandler].
func StartBatch(handler BatchHandler) { start(func(r *Route) { r.BatchHandler = handler }) }

func start(setHandler func(*Route)) {
	p, err := fromEnv(setHandler)
	if host.OnLambda() {
		host.Serve(p.Invoke, err)
		return
	}
	if err == nil {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		context.AfterFunc(ctx, stop) // so that a second signal ends the process
		_, err = p.Run(ctx)
		stop()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func fromEnv(setHandler func(*Route)) (*Poller, error) {
	if settings.Config.Text(os.Getenv) != "" {
		return nil, settings.Config.Wrong(errors.New("only the stock binary reads a routes file; in Go, give poller.New several routes"))
	}
	if err := settings.CheckNames(os.Environ()); err != nil {
		return nil, err
	}
	awsCfg, err := host.LoadAWS(context.Background())
	if err != nil {
		return nil, err
	}
	cfg, err := ConfigFromEnv(awsCfg, os.Getenv)
	if err != nil {
		return nil, err
	}
	setHandler(&cfg.Routes[0])
	return New(cfg)
}

package poller

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/poller/poller/internal/host"
	"github.com/poller/poller/internal/runner"
	"github.com/poller/poller/internal/settings"
)

// Start runs handler on the queue that the POLLER_* environment variables
// describe. On Lambda it serves invocations for ever. Elsewhere it drains the
// queue once and returns, even if messages failed, or exits with status 1 on an
// error; Ctrl-C, SIGTERM and SIGHUP flush first.
func Start(handler Handler) { start(handler, nil, runOnce) }

// StartBatch is [Start] for a [BatchHandler].
func StartBatch(handler BatchHandler) { start(nil, handler, runOnce) }

// Serve is [Start] for a container: outside Lambda it calls [Poller.Serve], and
// returns after one of those signals. If POLLER_LISTEN is set, it answers /healthz there.
func Serve(handler Handler) { start(handler, nil, serveWithHealth) }

// ServeBatch is [Serve] for a [BatchHandler].
func ServeBatch(handler BatchHandler) { start(nil, handler, serveWithHealth) }

func start(handler Handler, batchHandler BatchHandler, outsideLambda func(context.Context, *Poller) (Report, error)) {
	p, err := fromEnv(handler, batchHandler)
	if host.OnLambda() {
		host.Serve(p.Invoke, err)
		return
	}
	if err == nil {
		ctx, stop := untilSignal()
		_, err = outsideLambda(ctx, p)
		stop()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func untilSignal() (context.Context, func()) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)        // so that a second signal ends the process
	if signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		return ctx, stop
	}
	// A second hangup does not: a terminal that closes may send several.
	ctx, stopHangups := signal.NotifyContext(ctx, syscall.SIGHUP)
	return ctx, func() {
		stopHangups()
		stop()
	}
}

func runOnce(ctx context.Context, p *Poller) (Report, error) { return p.Run(ctx) }

func serveWithHealth(ctx context.Context, p *Poller) (Report, error) {
	env := settings.NewReader(os.Getenv)
	address := settings.Listen.Read(env)
	if err := env.Err(); err != nil {
		return Report{}, err
	}
	var monitor runner.Monitor
	if address != "" {
		stop, err := host.Listen(address, monitor.Mux(), p.logger)
		if err != nil {
			return Report{}, settings.Listen.Wrong(err)
		}
		defer stop()
	}
	return p.Serve(monitor.Context(ctx))
}

func fromEnv(handler Handler, batchHandler BatchHandler) (*Poller, error) {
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
	cfg.Routes[0].Handler, cfg.Routes[0].BatchHandler = handler, batchHandler
	return New(cfg)
}

package main

import (
	"context"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/cli/check"
)

const (
	redrawInterval = 100 * time.Millisecond
	unknownTotal   = -1
)

// A progress is a bar of the messages handled. Off a terminal it is nil, and
// its methods do nothing.
type progress struct {
	screen  io.Writer
	handled atomic.Int64

	mu    sync.Mutex // held to write to the screen
	bar   *progressbar.ProgressBar
	total int64
}

func newProgress(stderr io.Writer) *progress {
	if !isTerminal(stderr) {
		return nil
	}
	return &progress{screen: stderr}
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// above returns a writer to w whose lines do not run into the bar.
func (p *progress) above(w io.Writer) io.Writer {
	if p == nil || !isTerminal(w) {
		return w
	}
	return clearingWriter{p, w}
}

type clearingWriter struct {
	progress *progress
	w        io.Writer
}

func (c clearingWriter) Write(line []byte) (int, error) {
	c.progress.mu.Lock()
	defer c.progress.mu.Unlock()
	c.progress.erase() // until the next redraw
	return c.w.Write(line)
}

func (p *progress) erase() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}

// count wraps the routes' handlers, so that each call moves the bar.
func (p *progress) count(routes []poller.Route) {
	if p == nil {
		return
	}
	for i, route := range routes {
		if route.Handler != nil {
			routes[i].Handler = func(ctx context.Context, msg poller.Message) error {
				defer p.handled.Add(1)
				return route.Handler(ctx, msg)
			}
			continue
		}
		routes[i].BatchHandler = func(ctx context.Context, msgs []poller.Message) error {
			defer p.handled.Add(int64(len(msgs)))
			return route.BatchHandler(ctx, msgs)
		}
	}
}

// show draws a run's bar, toward its queues' depth.
func (p *progress) show(ctx context.Context, plan *plan) (stop func()) {
	return p.showToward(ctx, func(ctx context.Context) int64 { return backlog(ctx, plan) })
}

// showToward draws the bar until stop is called or ctx ends, and then erases it.
func (p *progress) showToward(ctx context.Context, expected func(context.Context) int64) (stop func()) {
	if p == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var wg sync.WaitGroup
	wg.Go(func() {
		total := expected(ctx)
		for redraws := time.Tick(redrawInterval); ; {
			select {
			case <-redraws:
				p.draw(total)
			case <-ctx.Done():
				p.mu.Lock()
				defer p.mu.Unlock()
				p.erase()
				p.bar = nil
				return
			}
		}
	})
	return func() { cancel(); wg.Wait() }
}

func (p *progress) draw(total int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	handled := p.handled.Load()
	// The depth is only an estimate. Past it, the bar becomes a counter.
	if handled > total || total == 0 {
		total = unknownTotal
	}
	if p.bar == nil || p.total != total {
		p.erase()
		p.total = total
		p.bar = progressbar.NewOptions64(total,
			progressbar.OptionSetWriter(p.screen),
			progressbar.OptionSetWidth(24),
			progressbar.OptionShowCount(),
			progressbar.OptionShowTotalBytes(total != unknownTotal),
			progressbar.OptionSetSpinnerChangeInterval(0), // else it draws from a goroutine of its own
		)
	}
	_ = p.bar.Set64(handled)
}

// backlog is how many messages the run can expect. A queue that does not answer
// counts as empty: the run reports it.
func backlog(ctx context.Context, plan *plan) int64 {
	total := 0
	for i, route := range plan.config.Routes {
		depth := check.Depth(ctx, plan.config.SQS, plan.routes[i].queue)
		if route.MaxMessages > 0 {
			depth = min(depth, route.MaxMessages)
		}
		total += depth
	}
	return int64(total)
}

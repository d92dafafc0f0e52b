package cycle

import (
	"context"
	"log/slog"

	"github.com/poller/poller/internal/queue"
)

// requests runs a run's calls to AWS beside its loop, and brings back their answers.
type requests struct {
	queue    *queue.Queue
	clock    *clock
	window   *window
	info     *queueInfo
	trip     *tripTimer
	recorder *recorder

	workers workers
	answers chan func()
	open    int
}

// ask runs request beside the loop, and then what it returns in the loop.
func (q *requests) ask(request func(context.Context) (answer func())) {
	q.open++
	ctx := q.window.sqs
	q.workers.do(func() { q.answers <- request(ctx) })
}

func (q *requests) answered(answer func()) {
	q.open--
	answer()
}

// describe reads the queue's attributes, retrying until quit is closed.
func (q *requests) describe(quit <-chan struct{}, then func(error)) {
	asked := q.clock.now
	q.ask(func(ctx context.Context) func() {
		attrs, err := q.queue.Describe(ctx, quit)
		return func() {
			if err == nil {
				q.info.learn(q.clock.now, attrs)
				q.trip.guessFrom(q.clock.now.Sub(asked))
			}
			then(err)
		}
	})
}

// note records an error, if there is one, and stops the route if it is fatal.
// m is the message that it is about, or nil.
func (q *requests) note(text string, m *message, err error) {
	if err == nil {
		return
	}
	q.recorder.setLastError(err.Error())
	q.recorder.warn(q.window.caller, text, m, slog.String("error", err.Error()))
	if queue.KindOf(err) == queue.Fatal {
		q.stop(err)
	}
}

// stop ends the run with an error that fails the invocation.
func (q *requests) stop(err error) {
	q.recorder.setLastError(err.Error())
	q.window.fail(err)
}

// workers reuses goroutines, whose stacks have already grown to fit the SDK and
// the handler. Closing it ends them.
type workers chan func()

func (w workers) do(task func()) {
	select {
	case w <- task:
	default:
		go w.work(task)
	}
}

// work keeps no task once it is done: a task holds on to its messages' bodies.
func (w workers) work(first func()) {
	first()
	for task := range w {
		task()
	}
}

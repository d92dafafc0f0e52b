package pollertest

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// errReplyLost is what the SDK reports for a broken connection.
var errReplyLost = &smithyhttp.RequestSendError{Err: io.ErrUnexpectedEOF}

// request is a Call on its way through the server.
type request struct {
	Call
	handles  []string // one for each entry of a delete or visibility change
	observed bool
}

func newRequest(ctx context.Context, action string, queueURL *string) *request {
	r := &request{Call: Call{Action: action, Context: ctx}}
	if queueURL != nil {
		r.Queue = (*queueURL)[strings.LastIndexByte(*queueURL, '/')+1:]
	}
	return r
}

// do takes a request through latency, faults and hooks. The effect runs under
// the lock. The error has the form that the SDK gives it.
func (s *Server) do(r *request, effect func() error) error {
	if err := ended(r.Context); err != nil {
		return sdkError(r.Action, err) // the SDK would not have sent it
	}
	s.lock()
	s.counts[r.Action]++
	s.unlock()

	err := s.apply(r, s.arrive(r), effect)
	if !r.Canceled {
		if lost := s.reply(r); lost != nil {
			err = lost
		}
	}
	if r.Action == "ReceiveMessage" && isCanceled(err) && !r.Fault.Hang && r.Fault.Delay == 0 {
		s.lock()
		s.canceledPolls++
		s.unlock()
	}
	return sdkError(r.Action, err)
}

// doOnQueue is do for a request that names a queue by its URL.
func (s *Server) doOnQueue(r *request, effect func(*Queue) error) error {
	return s.do(r, func() error {
		if r.Queue == "" {
			return missingParameter("QueueUrl")
		}
		q := s.queues[r.Queue]
		if q == nil {
			return errNoQueue
		}
		q.advance()
		if q.throttles(r.Action) {
			return refuse("ThrottlingException", "Rate exceeded: a FIFO queue takes %d calls a second for each action.", fifoCallsPerSecond)
		}
		return effect(q)
	})
}

// arrive is everything before the effect. An error means that there is none.
func (s *Server) arrive(r *request) error {
	if err := sleep(r.Context, s.config.Latency/2); err != nil {
		return err
	}
	if s.config.Intercept == nil {
		return nil
	}
	s.lock()
	s.resolveEntries(r)
	call := r.Call
	call.Time, call.Entries = s.now, slices.Clone(r.Entries)
	s.unlock()

	r.Fault = s.config.Intercept(call)
	if r.Fault.Hang && !r.Fault.LoseReply {
		<-r.Context.Done()
	}
	if err := sleep(r.Context, r.Fault.Delay); err != nil {
		return err
	}
	if r.Fault.Code != "" || r.Fault.Status != 0 {
		return injected(r.Fault.Code, r.Fault.Status)
	}
	return nil
}

func (s *Server) apply(r *request, err error, effect func() error) error {
	s.lock()
	defer s.unlock()
	if s.config.Observe != nil {
		s.resolveEntries(r)
	}
	if err == nil {
		err = effect()
	}
	if refused, ok := errors.AsType[*refusal](err); ok {
		r.Code = refused.code()
	}
	r.Canceled = isCanceled(err)
	s.observe(r)
	return err
}

// reply is everything after the effect. An error means that no answer came.
func (s *Server) reply(r *request) error {
	if r.Fault.Hang {
		<-r.Context.Done()
	}
	if err := sleep(r.Context, s.config.Latency-s.config.Latency/2); err != nil {
		return err
	}
	if r.Fault.LoseReply {
		return errReplyLost
	}
	return nil
}

// observe reports a request once. A long poll is reported by whoever serves
// it, because its own goroutine may run only after later calls.
func (s *Server) observe(r *request) {
	if s.config.Observe == nil || r.observed {
		return
	}
	r.observed, r.Time = true, s.now
	s.config.Observe(r.Call)
}

// observeOwn reports something that the queue did unasked.
func (q *Queue) observeOwn(call Call) {
	call.Queue, call.Context = q.name, context.Background()
	q.server.observe(&request{Call: call})
}

// resolveEntries tells the hooks which messages the request's handles name.
func (s *Server) resolveEntries(r *request) {
	q := s.queues[r.Queue]
	for i, text := range r.handles {
		h, ok := parseHandle(text)
		if !ok {
			continue
		}
		r.Entries[i].MessageID = messageID(h.message)
		if q != nil && q.messages[h.message] != nil {
			r.Entries[i].Group = q.messages[h.message].group
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		timer := time.NewTimer(d)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-ctx.Done():
		}
	}
	return ended(ctx)
}

// ended is ctx.Err, which at the very instant of the deadline would be a race.
func ended(ctx context.Context) error {
	if deadline, ok := ctx.Deadline(); ok && !time.Now().Before(deadline) {
		return context.DeadlineExceeded
	}
	return ctx.Err()
}

func isCanceled(err error) bool {
	return errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

func seconds(n int32) time.Duration { return time.Duration(n) * time.Second }

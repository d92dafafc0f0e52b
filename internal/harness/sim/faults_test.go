package sim

import (
	"net/http"
	"time"

	"github.com/poller/poller/pollertest"
)

// intercept gives a request its turn as it arrives, and again after a delay.
func (w *world) intercept(call pollertest.Call) pollertest.Fault {
	r, ok := call.Context.Value(requestKey{}).(*request)
	if !ok {
		w.turns.Await(call.Action + call.Queue)
		return pollertest.Fault{}
	}
	w.turns.Await(r.name)
	fault := w.faultFor(r)
	if fault.Delay > 0 {
		select {
		case <-time.After(fault.Delay):
		case <-call.Context.Done():
		}
		w.turns.Await(r.name)
		fault.Delay = 0
	}
	return fault
}

// faultFor is the first of the scenario's faults that covers a request.
func (w *world) faultFor(r *request) pollertest.Fault {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.healed {
		return pollertest.Fault{}
	}
	n := w.seen[r.kind]
	w.seen[r.kind]++
	for _, f := range w.Faults {
		if i, every := n-f.Skip, max(f.Every, 1); f.Calls == r.kind && i >= 0 && i%every == 0 && i/every < f.Count {
			r.fault = f.Fault
			return f.asFault()
		}
	}
	return pollertest.Fault{}
}

var plainFaults = map[faultKind]pollertest.Fault{
	serverError:  {Status: http.StatusInternalServerError},
	throttled:    {Code: "ThrottlingException"},
	throttled403: {Code: "RequestThrottled"},
	denied:       {Code: "AccessDenied"},
	overLimit:    {Code: "OverLimit"},
	hangs:        {Hang: true},
	replyLost:    {LoseReply: true},
	replyHangs:   {Hang: true, LoseReply: true},
	falselyEmpty: {Empty: true},
	shortBatch:   {Limit: 2},
	duplicated:   {Duplicate: true},
	redelivered:  {Redeliver: true},
}

func (f faultSpec) asFault() pollertest.Fault {
	fault := plainFaults[f.Fault]
	fault.Delay, fault.Entries = f.Delay, map[int]pollertest.EntryFault{}
	var failure pollertest.EntryFault
	if f.Fault == entriesStale {
		failure = pollertest.EntryFault{Code: "ReceiptHandleIsInvalid", SenderFault: true}
	}
	for i := range 10 {
		if f.Entries&(1<<i) != 0 {
			fault.Entries[i] = failure
		}
	}
	return fault
}

// observe writes down the server's side of the story.
func (w *world) observe(call pollertest.Call) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := w.now()
	for _, id := range call.DeadLettered {
		w.byID[id].redriven = now
	}
	for _, id := range call.Expired {
		if m := w.byID[id]; m != nil && call.Queue == m.queue.source.Name() {
			m.expired = now
		}
	}
	r, ok := call.Context.Value(requestKey{}).(*request)
	if !ok {
		return
	}
	r.arrived, r.effect, r.call = true, now.at, call
	switch { // what a shallow queue did is a fault too
	case r.fault != "":
	case call.Fault.Empty:
		r.fault = falselyEmpty
	case call.Fault.Limit > 0 && call.Fault.Limit < call.Max && len(call.Messages) == call.Fault.Limit:
		r.fault = shortBatch
	}
	for _, sent := range call.Messages {
		if m := w.byBody[sent.Body]; r.kind == receives {
			m.firstHandedOut = min(m.firstHandedOut, now.at)
		}
	}
	if (r.fault == duplicated || r.fault == redelivered) && len(call.Messages) > 0 && !r.route.queue.FIFO {
		first := call.Messages[0]
		void := first.ReceiveCount
		if r.fault == redelivered {
			void--
		}
		w.byBody[first.Body].voided[void] = now.at
	}
	for i, e := range call.Entries {
		if r.kind == deletes && e.Applied {
			r.deliveries[i].deleted = now
		}
	}
}

package poller

import (
	"fmt"
	"math"
	"strings"

	"github.com/poller/poller/internal/cycle"
	"github.com/poller/poller/internal/runner"
)

// The values of [RouteReport.StopReason].
const (
	StopIdle        = "idle"         // it has caught up, or nothing can be received now
	StopDeadline    = "deadline"     // the context's deadline was near
	StopMaxMessages = "max-messages" // the route's bound, or the event's
	StopMaxDuration = "max-duration" // the route's bound, or the event's
	StopInactive    = "inactive"     // outside the active hours
	StopUnavailable = "unavailable"  // the target is down
	StopCanceled    = "canceled"     // the context was cancelled
	StopError       = "error"        // the route could not work
)

// A Report says what a run did. It is the invocation's response.
type Report struct {
	Routes []RouteReport `json:"routes"`
}

// A RouteReport says what a run did on one route.
// Received = Succeeded + Failed + Rejected + Released + Abandoned.
type RouteReport struct {
	Name  string `json:"name"`
	Queue string `json:"queue"`
	// StopReason says why the run received no more: [StopIdle] or another Stop constant.
	StopReason string `json:"stopReason"`
	// Cycles counts the receives that brought messages.
	Cycles    int `json:"cycles"`
	Received  int `json:"received"`
	Succeeded int `json:"succeeded"`
	// Failed messages back off, and are delivered again.
	Failed int `json:"failed"`
	// Rejected messages were copied to the dead-letter queue by the poller.
	Rejected int `json:"rejected"`
	// Released messages went back to the queue untried.
	Released int `json:"released"`
	// Abandoned messages were in a call that ignored its context.
	Abandoned int `json:"abandoned"`
	// Kept counts the failed, released and abandoned messages that this process
	// keeps hidden, to try again with no receive. Resumed counts the received
	// ones that it had kept.
	Kept    int `json:"kept,omitempty"`
	Resumed int `json:"resumed,omitempty"`
	// Unmatched counts the messages that the filter turned away. They are part of
	// Succeeded if they were deleted, and of Rejected if they were rejected.
	Unmatched int `json:"unmatched,omitempty"`
	// Refusals counts the calls that ended as [Unavailable].
	Refusals int `json:"refusals,omitempty"`
	// LearnedRate is the messages a second that the target has shown it takes,
	// or 0 if it has shown no limit.
	LearnedRate float64 `json:"learnedRate,omitempty"`
	// HeldBack says why messages are late: "limit" for the rate limit, "pace" for the learned
	// rate, "slots", "outage" or "hours". It is blank if the route keeps up.
	HeldBack string `json:"heldBack,omitempty"`
	// LateKeys is nil unless the route has keys whose messages wait.
	LateKeys *LateKeys `json:"lateKeys,omitempty"`
	// Deleted + DeleteFailed = Succeeded + Rejected.
	Deleted      int `json:"deleted"`
	DeleteFailed int `json:"deleteFailed"`
	// RequestsSaved is the entries accepted in delete and visibility batches,
	// minus the number of those batches.
	RequestsSaved int      `json:"requestsSaved"`
	Requests      Requests `json:"requests"`
	// Helpers counts the further invocations that this one started.
	Helpers int `json:"helpers,omitempty"`
	// LastError is the latest failure, of a handler or of SQS.
	LastError string `json:"lastError,omitempty"`
}

// LateKeys counts the keys whose messages wait, and names up to five with the oldest.
type LateKeys struct {
	Count int       `json:"count"`
	Worst []LateKey `json:"worst"`
}

// A LateKey is a key whose messages wait. Control characters in it are escaped.
type LateKey struct {
	Key string `json:"key"`
	// HeldBack is as in [RouteReport].
	HeldBack string `json:"heldBack"`
	// Waiting counts its messages that the process holds or keeps.
	Waiting       int `json:"waiting"`
	OldestSeconds int `json:"oldestSeconds"`
}

func newLateKeys(s *cycle.Status) *LateKeys {
	if s.LateKeys == 0 {
		return nil
	}
	late := &LateKeys{Count: s.LateKeys}
	for _, k := range s.Worst {
		late.Worst = append(late.Worst, LateKey{Key: k.Key, HeldBack: string(k.HeldBack), Waiting: k.Waiting, OldestSeconds: int(k.Oldest.Seconds())})
	}
	return late
}

// Requests counts the SQS requests that went on the wire, retries included.
type Requests struct {
	Receive    int `json:"receive"`
	Delete     int `json:"delete"`
	Visibility int `json:"visibility"`
	Other      int `json:"other"`
}

func newRouteReport(r *runner.Result) RouteReport {
	return RouteReport{
		Name: r.Route, Queue: r.Queue, StopReason: string(r.StopReason),
		Cycles: r.Cycles, Received: r.Received,
		Succeeded: r.Succeeded, Failed: r.Failed, Rejected: r.Rejected, Released: r.Released, Abandoned: r.Abandoned,
		Unmatched: r.Unmatched, Kept: r.Kept, Resumed: r.Resumed, Refusals: r.Refusals, LearnedRate: math.Round(r.LearnedRate*100) / 100,
		Deleted: r.Deleted, DeleteFailed: r.DeleteFailed,
		RequestsSaved: r.RequestsSaved(), Requests: Requests(r.Requests),
		HeldBack: string(r.Status.HeldBack), LateKeys: newLateKeys(&r.Status),
		Helpers: r.Helpers, LastError: r.LastError,
	}
}

// summary is the routes in full in a JSON log, and in short in a readable one.
type summary []RouteReport

func (s summary) String() string {
	parts := make([]string, len(s))
	for i, r := range s {
		parts[i] = fmt.Sprintf("%s: %s, %d received, %d succeeded, %d failed, %d rejected, %d released, %d abandoned, %d deleted",
			r.Name, r.StopReason, r.Received, r.Succeeded, r.Failed, r.Rejected, r.Released, r.Abandoned, r.Deleted)
		if r.Resumed > 0 {
			parts[i] += fmt.Sprintf(", %d resumed", r.Resumed)
		}
		if r.Unmatched > 0 {
			parts[i] += fmt.Sprintf(", %d unmatched", r.Unmatched)
		}
		if r.Refusals > 0 {
			parts[i] += fmt.Sprintf(", %d calls refused", r.Refusals)
		}
		if r.LearnedRate > 0 {
			parts[i] += fmt.Sprintf(", slowed to %g/s", r.LearnedRate)
		}
		if r.HeldBack != "" {
			parts[i] += ", held back by " + r.HeldBack
		}
		if late := r.LateKeys; late != nil {
			parts[i] += fmt.Sprintf(", %d keys late, the worst %q by %s", late.Count, late.Worst[0].Key, late.Worst[0].HeldBack)
		}
	}
	return strings.Join(parts, "; ")
}

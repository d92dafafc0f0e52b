package cycle

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/poller/poller/internal/queue"
)

// maxWarnings keeps an outage from filling the log. The report counts them all.
const maxWarnings = 100

var (
	errExpired          = errors.New("the visibility timeout passed before SQS confirmed an extension")
	errNoRoomForTimeout = errors.New("after a receive, less than the handler timeout (POLLER_HANDLER_TIMEOUT) would remain of the run")
)

// warn logs something about a message, or about the route if m is nil.
func (r *run) warn(text string, m *message, attrs ...slog.Attr) {
	if r.warnings++; r.warnings > maxWarnings {
		return
	}
	var about []slog.Attr
	if m != nil {
		about = append(about, slog.String("messageId", m.id), slog.Int("receiveCount", m.receives))
		if r.fifo {
			about = append(about, slog.String("group", m.lane.group))
		}
	}
	r.Logger.LogAttrs(context.WithoutCancel(r.ctx), slog.LevelWarn, text, append(about, attrs...)...)
}

func (r *run) logFailure(m *message, o Outcome, nextAttempt string, more ...slog.Attr) {
	r.LastError = fmt.Sprintf("message %s: %s", m.id, o.Cause)
	r.warn("message failed", m, append([]slog.Attr{slog.String("error", o.Cause), slog.String("nextAttempt", nextAttempt)}, more...)...)
}

// explainEnd says which bound cut a call short, if one did, so that its error is
// not taken for the target's.
func (r *run) explainEnd(c *call, o Outcome) string {
	switch {
	case o.Verdict != Interrupted && o.Verdict != Unavailable:
	case r.timedOut(c):
		return fmt.Sprintf("cut short by the handler timeout of %v: ", r.HandlerTimeout)
	case r.ctx.Err() != nil:
		return "cut short because the run was cancelled: "
	case r.handlerCtx.Err() != nil:
		return fmt.Sprintf("cut short after %v by the run's end (%s): ", r.now.Sub(c.started).Round(time.Millisecond), r.CutoffReason)
	}
	return ""
}

func (r *run) noteError(text string, err error) { r.noteMessageError(text, nil, err) }

// noteMessageError records an error, if there is one, and stops the route if it is fatal.
func (r *run) noteMessageError(text string, m *message, err error) {
	if err == nil {
		return
	}
	r.LastError = err.Error()
	r.warn(text, m, slog.String("error", r.LastError))
	if queue.KindOf(err) == queue.Fatal {
		r.stopWith(err)
	}
}

func (r *run) logSuppressed() {
	if r.warnings > maxWarnings {
		r.Logger.Warn("further warnings of this run were not logged", "count", r.warnings-maxWarnings)
	}
}

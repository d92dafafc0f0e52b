package target

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/queue"
	"github.com/poller/poller/internal/settings"
)

const minStatus, maxStatus = 200, 599

// A verdict is what a status means for the message.
type verdict uint8

const (
	backOff verdict = iota
	commit
	unavailable
	reject
)

// verdicts gives backOff for a status that it lacks.
type verdicts map[int]verdict

func newVerdicts(cfg *HTTPConfig, bad *problems) verdicts {
	v := verdicts{}
	bad.check("SuccessStatuses", v.add(cfg.SuccessStatuses, commit))
	bad.check("UnavailableStatuses", v.add(cfg.UnavailableStatuses, unavailable))
	bad.check("PermanentStatuses", v.add(cfg.PermanentStatuses, reject))
	if len(cfg.SuccessStatuses) == 0 {
		for _, status := range settings.HTTPSuccessStatuses.Default {
			v.addDefault(status, commit)
		}
	}
	if cfg.UnavailableStatuses == nil {
		for _, status := range settings.HTTPUnavailableStatuses.Default {
			v.addDefault(status, unavailable)
		}
	}
	return v
}

func (v verdicts) add(statuses []int, meaning verdict) error {
	for _, status := range statuses {
		if status < minStatus || status > maxStatus {
			return fmt.Errorf("%d is not a status from %d to %d", status, minStatus, maxStatus)
		}
		if earlier, ok := v[status]; ok && earlier != meaning {
			return fmt.Errorf("%d is in another list of statuses too", status)
		}
		v[status] = meaning
	}
	return nil
}

func (v verdicts) addDefault(status int, meaning verdict) {
	if _, ok := v[status]; !ok {
		v[status] = meaning
	}
}

// judge turns an answer into the handler's result.
func (h *HTTP) judge(resp answer) error {
	meaning := h.verdicts[resp.status]
	if meaning == commit && resp.cut == nil {
		return nil
	}
	err := fmt.Errorf("%s: %s", h.label, statusText(resp.status))
	switch meaning {
	case commit:
		return fmt.Errorf("%w, but %w", err, resp.cut)
	case reject:
		return poller.Permanent(err)
	case unavailable:
		return poller.Unavailable(withRetryAfter(err, resp.header))
	}
	return withRetryAfter(err, resp.header)
}

func statusText(status int) string {
	text := strings.TrimSpace(strconv.Itoa(status) + " " + http.StatusText(status))
	if status/100 == 3 {
		text += " (redirects are not followed)"
	}
	return text
}

func withRetryAfter(err error, header http.Header) error {
	if delay, ok := retryAfter(header, time.Now()); ok {
		return fmt.Errorf("%w; %w", err, poller.RetryAfter(delay))
	}
	return err
}

// retryAfter reads the header as seconds, whole or not, or as a date. A date
// counts from the server's own clock where the answer shows it.
func retryAfter(header http.Header, now time.Time) (time.Duration, bool) {
	text := header.Get("Retry-After")
	var delay time.Duration
	if seconds, err := strconv.ParseFloat(text, 64); (err == nil || errors.Is(err, strconv.ErrRange)) && '0' <= text[0] && text[0] <= '9' {
		delay = time.Duration(min(seconds, queue.MaxVisibility.Seconds()) * float64(time.Second))
	} else if at, err := http.ParseTime(text); err == nil {
		if serverNow, err := http.ParseTime(header.Get("Date")); err == nil {
			now = serverNow
		}
		delay = at.Sub(now)
	} else {
		return 0, false
	}
	return min(max(delay, time.Second), queue.MaxVisibility), true
}

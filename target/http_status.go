package target

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/settings"
)

const (
	minStatus, maxStatus = 200, 599
	// maxRetryAfter is the longest that SQS hides a message.
	maxRetryAfter = 12 * time.Hour
)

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
	if meaning == commit {
		return nil
	}
	status := strings.TrimSpace(strconv.Itoa(resp.status) + " " + http.StatusText(resp.status))
	err := fmt.Errorf("%s: %s", h.label, status)
	if resp.status/100 == 3 {
		err = fmt.Errorf("%w (redirects are not followed)", err)
	}
	if meaning == reject {
		return poller.Permanent(err)
	}
	if delay, ok := retryAfter(resp.header, time.Now()); ok {
		err = fmt.Errorf("%w; %w", err, poller.RetryAfter(delay))
	}
	if meaning == unavailable {
		return poller.Unavailable(err)
	}
	return err
}

// retryAfter reads the header as seconds or as a date. A date counts from the
// server's own clock where the answer shows it.
func retryAfter(header http.Header, now time.Time) (time.Duration, bool) {
	text := header.Get("Retry-After")
	var delay time.Duration
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		delay = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(text); err == nil {
		if serverNow, err := http.ParseTime(header.Get("Date")); err == nil {
			now = serverNow
		}
		delay = at.Sub(now)
	} else {
		return 0, false
	}
	return min(max(delay, time.Second), maxRetryAfter), true
}

package target

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/poller/poller/internal/settings"
)

const minStatus, maxStatus = 200, 599

// A verdict is what an answer means for the message.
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

func statusText(status int) string {
	text := strings.TrimSpace(strconv.Itoa(status) + " " + http.StatusText(status))
	if status/100 == 3 {
		text += " (redirects are not followed)"
	}
	return text
}

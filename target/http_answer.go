package target

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/filter"
	"github.com/poller/poller/internal/httpshare"
)

const (
	// maxMatchedBytes bounds the answer that each call under way may hold for the patterns.
	maxMatchedBytes = 1 << 20
	// maxGlanceBytes takes in an API's error, and costs a success next to nothing.
	maxGlanceBytes = 8 << 10
)

// A judge says what an answer means for the message, by its status and its JSON.
// It quotes no answer, which may echo the message.
type judge struct {
	label                           string
	statuses                        verdicts
	success, unavailable, permanent *filter.Document // nil if not set
	logger                          *slog.Logger
	warned                          *atomic.Bool
}

func newJudge(cfg *HTTPConfig, label string, bad *problems) *judge {
	parse := func(field, text string) *filter.Document {
		if text == "" {
			return nil
		}
		pattern, err := filter.ParseDocument(text)
		bad.check(field, err)
		return pattern
	}
	common, _ := cfg.Transport.(httpshare.Common)
	return &judge{
		label:       label,
		statuses:    newVerdicts(cfg, bad),
		success:     parse("SuccessAnswer", cfg.SuccessAnswer),
		unavailable: parse("UnavailableAnswer", cfg.UnavailableAnswer),
		permanent:   parse("PermanentAnswer", cfg.PermanentAnswer),
		logger:      cfg.Logger,
		warned:      cmp.Or(common.Warned, new(atomic.Bool)),
	}
}

func (j *judge) isSuccess(status int) bool { return j.statuses[status] == commit }

// wanted is the longest answer with this status that is worth keeping.
func (j *judge) wanted(status int) int64 {
	switch {
	case j.unavailable != nil, j.permanent != nil, j.success != nil && j.isSuccess(status):
		return maxMatchedBytes
	case j.isSuccess(status) && !j.warned.Load():
		return maxGlanceBytes
	}
	return 0
}

// decide returns the verdict, and the handler's result.
func (j *judge) decide(resp answer) (verdict, error) {
	meaning, reason := j.weigh(resp)
	if meaning == commit {
		j.warnOfError(resp.body)
		return commit, nil
	}
	err := fmt.Errorf("%s: %s", j.label, statusText(resp.status))
	if reason != nil && j.isSuccess(resp.status) {
		err = fmt.Errorf("%w, but %w", err, reason)
	} else if reason != nil {
		err = fmt.Errorf("%w: %w", err, reason)
	}
	switch meaning {
	case reject:
		return meaning, poller.Permanent(err)
	case unavailable:
		return meaning, poller.Unavailable(withRetryAfter(err, resp.header))
	}
	return meaning, withRetryAfter(err, resp.header)
}

// weigh gives a reason where the status is not one. Any sign of unavailability
// comes first, so that a broad permanent pattern rejects nothing over a 429.
func (j *judge) weigh(resp answer) (_ verdict, reason error) {
	switch byStatus := j.statuses[resp.status]; {
	case byStatus != commit && resp.overQuota():
		return unavailable, errQuotaSpent
	case byStatus == unavailable:
		return unavailable, nil
	case j.unavailable.Match(resp.body):
		return unavailable, errors.New("the answer matches POLLER_HTTP_UNAVAILABLE_ANSWER")
	case j.permanent.Match(resp.body):
		return reject, errors.New("the answer matches POLLER_HTTP_PERMANENT_ANSWER")
	case byStatus != commit:
		return byStatus, nil
	case resp.cut != nil:
		return backOff, resp.cut
	case j.success == nil || j.success.Match(resp.body):
		return commit, nil
	case resp.tooLong:
		return backOff, errors.New("the answer is over the 1 MiB that POLLER_HTTP_SUCCESS_ANSWER can read")
	case !json.Valid([]byte(resp.body)):
		return backOff, errors.New("the answer is not JSON, which POLLER_HTTP_SUCCESS_ANSWER needs")
	}
	return backOff, errors.New("the answer does not match POLLER_HTTP_SUCCESS_ANSWER")
}

// warnOfError warns once of a committed answer that reads as a failure.
func (j *judge) warnOfError(body string) {
	likely := strings.Contains(body, `"errors"`) || strings.Contains(body, `"ok"`) && strings.Contains(body, "false")
	if !likely || len(body) > maxGlanceBytes || j.warned.Load() {
		return
	}
	var fields struct{ OK, Errors json.RawMessage }
	_ = json.Unmarshal([]byte(body), &fields)
	var text string
	switch errs := strings.Join(strings.Fields(string(fields.Errors)), ""); {
	case j.success == nil && (string(fields.OK) == "false" || !isEmptyJSON(errs)):
		text = `a message was committed for its status, but the answer has "ok": false or "errors"; if that is a failure, set POLLER_HTTP_SUCCESS_ANSWER`
	case strings.HasPrefix(errs, "[{"): // the pattern that first comes to mind lets these pass
		text = `a message was committed although the answer lists "errors"; in POLLER_HTTP_SUCCESS_ANSWER, "exists" sees no object, so name a field: {"errors": {"message": [{"exists": false}]}}`
	default:
		return
	}
	if !j.warned.Swap(true) {
		cmp.Or(j.logger, slog.Default()).Warn(text, "target", j.label)
	}
}

func isEmptyJSON(compact string) bool {
	switch compact {
	case "", "null", "false", "0", `""`, "[]", "{}":
		return true
	}
	return false
}

// overQuota includes 403, with which GitHub refuses.
func (a answer) overQuota() bool {
	return (a.status == http.StatusForbidden || a.status == http.StatusTooManyRequests) && a.quotas.spent()
}

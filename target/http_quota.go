package target

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/queue"
)

const (
	// maxWait covers a daily quota, on the day that clocks go back. A time further off is nonsense.
	maxWait = 25 * time.Hour
	// minUnixMillis is 1973 in milliseconds, and the year 5138 in seconds.
	minUnixMillis = 1e11
)

var errQuotaSpent = errors.New("the quota is used up")

// A dialect is how some APIs announce a quota. Of its resets, the first that makes sense counts.
type dialect struct {
	remaining string
	resets    []string
	tokens    bool // it does not count calls, so it says something only when none is left
}

var dialects = []dialect{
	{"X-Ratelimit-Remaining", []string{"X-Ratelimit-Reset-After", "X-Ratelimit-Reset"}, false}, // Discord, GitHub
	{"X-Rate-Limit-Remaining", []string{"Ratelimit-Reset", "X-Rate-Limit-Reset"}, false},       // Zendesk
	{"Ratelimit-Remaining", []string{"Ratelimit-Reset"}, false},                                // the IETF's early drafts
	{"X-Ratelimit-Remaining-Requests", []string{"X-Ratelimit-Reset-Requests"}, false},          // OpenAI
	{"X-Ratelimit-Remaining-Tokens", []string{"X-Ratelimit-Reset-Tokens"}, true},
	{"Anthropic-Ratelimit-Requests-Remaining", []string{"Anthropic-Ratelimit-Requests-Reset"}, false},
	{"Anthropic-Ratelimit-Tokens-Remaining", []string{"Anthropic-Ratelimit-Tokens-Reset"}, true},
	{"Anthropic-Ratelimit-Input-Tokens-Remaining", []string{"Anthropic-Ratelimit-Input-Tokens-Reset"}, true},
	{"Anthropic-Ratelimit-Output-Tokens-Remaining", []string{"Anthropic-Ratelimit-Output-Tokens-Reset"}, true},
}

// A quota is the calls that one of an API's policies has left. Its reset is zero if unknown.
type quota struct {
	remaining int
	reset     time.Duration
}

type quotas []quota

func (qs quotas) spent() bool {
	return slices.ContainsFunc(qs, func(q quota) bool { return q.remaining == 0 })
}

// forbidCalls leaves out a quota that does not say until when, which the poller ignores too.
func (qs quotas) forbidCalls() bool {
	return slices.ContainsFunc(qs, func(q quota) bool { return q.remaining == 0 && q.reset > 0 })
}

func readQuotas(header http.Header, now time.Time) quotas {
	qs := readRateLimit(header, now)
	for _, d := range dialects {
		if header[d.remaining] == nil { // as in most answers; Get costs several times as much
			continue
		}
		remaining, ok := parseRemaining(header.Get(d.remaining))
		if !ok || d.tokens && remaining > 0 {
			continue
		}
		q := quota{remaining: remaining}
		for _, name := range d.resets {
			q.reset = cmp.Or(q.reset, parseReset(header.Get(name), header, now))
		}
		qs = append(qs, q)
	}
	return qs
}

var quotedString = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"(?:[^"\\]|\\.)*"`) })

// readRateLimit reads the IETF's header, such as: "burst";r=5;t=1, "day";r=900;t=3600
func readRateLimit(header http.Header, now time.Time) (qs quotas) {
	if header["Ratelimit"] == nil {
		return nil
	}
	unnamed := quotedString().ReplaceAllString(strings.Join(header["Ratelimit"], ","), "") // a name may hold separators
	for policy := range strings.SplitSeq(unnamed, ",") {
		parameters := map[string]string{}
		for parameter := range strings.SplitSeq(policy, ";") {
			name, value, _ := strings.Cut(strings.TrimSpace(parameter), "=")
			parameters[name] = value
		}
		remaining, ok := parseRemaining(parameters["r"])
		if !ok {
			continue
		}
		q := quota{remaining, parseReset(parameters["t"], header, now)}
		if delay, ok := retryAfter(header, now); ok && remaining == 0 {
			q.reset = delay // the draft gives it precedence
		}
		qs = append(qs, q)
	}
	return qs
}

func parseRemaining(text string) (int, bool) {
	n, ok := parseDecimal(text)
	return int(min(n, math.MaxInt32)), ok
}

func parseReset(text string, header http.Header, now time.Time) time.Duration {
	wait, _ := parseWait(text, header, now)
	return max(wait, 0)
}

func withRetryAfter(err error, header http.Header) error {
	if delay, ok := retryAfter(header, time.Now()); ok {
		return fmt.Errorf("%w; %w", err, poller.RetryAfter(delay))
	}
	return err
}

func retryAfter(header http.Header, now time.Time) (time.Duration, bool) {
	wait, ok := parseWait(header.Get("Retry-After"), header, now)
	return min(max(wait, time.Second), queue.MaxVisibility), ok
}

// parseWait reads seconds, a duration such as 6m0s, a Unix time or a date. The
// last two count from the server's own clock, where the answer shows it.
func parseWait(text string, header http.Header, now time.Time) (time.Duration, bool) {
	if serverNow, err := http.ParseTime(header.Get("Date")); err == nil {
		now = serverNow
	}
	at, ok := parseMoment(text, now)
	if wait := at.Sub(now); ok && wait.Abs() <= maxWait {
		return wait, true
	}
	return 0, false
}

func parseMoment(text string, now time.Time) (time.Time, bool) {
	switch n, ok := parseDecimal(text); {
	case !ok:
	case n <= maxWait.Seconds():
		return now.Add(time.Duration(n * float64(time.Second))), true
	case n < minUnixMillis:
		return time.UnixMilli(int64(math.Round(n * 1000))), true
	default:
		return time.UnixMilli(int64(n)), n < 1000*minUnixMillis
	}
	if d, err := time.ParseDuration(text); err == nil {
		return now.Add(d), d >= 0
	}
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		return at, true
	}
	at, err := http.ParseTime(text)
	return at, err == nil
}

// parseDecimal takes digits with an optional fraction, and none of ParseFloat's other forms.
func parseDecimal(text string) (float64, bool) {
	if text == "" || strings.TrimLeft(text, "0123456789.") != "" {
		return 0, false
	}
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil
}

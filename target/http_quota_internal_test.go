package target

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/poller/poller/internal/harness/seeded"
)

// serverNow is 1136214240 as a Unix time, and far from the local clock.
const serverNow = "Mon, 02 Jan 2006 15:04:00 GMT"

func quotasIn(lines string) quotas {
	header := http.Header{"Date": {serverNow}}
	for line := range strings.SplitSeq(lines, "\n") {
		name, value, _ := strings.Cut(line, ": ")
		header.Add(name, value)
	}
	return readQuotas(header, time.Now())
}

func TestQuotasAreReadInEachDialect(t *testing.T) {
	const s = time.Second
	for lines, want := range map[string]quotas{
		`RateLimit: "a,b;r=1\"";r=50;t=30, day; t=3600; r=900;pk=:YQ==:`:                                              {{50, 30 * s}, {900, 3600 * s}},
		"RateLimit: \"a\";r=0;t=30\nRateLimit: \"b\";r=1;t=9\nRetry-After: 5":                                         {{0, 5 * s}, {1, 9 * s}},
		"x-ratelimit-remaining: 7\nx-ratelimit-reset: 1136214300":                                                     {{7, 60 * s}},
		"x-ratelimit-remaining: 7.0\nx-ratelimit-reset: 1136214300000":                                                {{7, 60 * s}},
		"x-ratelimit-remaining: 7\nx-ratelimit-reset: 60":                                                             {{7, 60 * s}},
		"x-ratelimit-remaining: 0\nx-ratelimit-reset: 1136214242.5\nx-ratelimit-reset-after: 1.5":                     {{0, 3 * s / 2}},
		"X-Rate-Limit-Remaining: 699\nratelimit-reset: 41":                                                            {{699, 41 * s}},
		"x-ratelimit-remaining-requests: 59\nx-ratelimit-reset-requests: 6m0s":                                        {{59, 360 * s}},
		"x-ratelimit-remaining-tokens: 3\nx-ratelimit-reset-tokens: 20ms":                                             nil,
		"x-ratelimit-remaining-tokens: 0\nx-ratelimit-reset-tokens: 20ms":                                             {{0, s / 50}},
		"anthropic-ratelimit-requests-remaining: 4\nanthropic-ratelimit-requests-reset: 2006-01-02T15:04:10Z":         {{4, 10 * s}},
		"anthropic-ratelimit-input-tokens-remaining: 0\nanthropic-ratelimit-input-tokens-reset: 2006-01-02T15:04:10Z": {{0, 10 * s}},
		"anthropic-ratelimit-tokens-remaining: 1000\nanthropic-ratelimit-tokens-reset: 2006-01-02T15:04:10Z":          nil,
	} {
		if got := quotasIn(lines); !slices.Equal(got, want) {
			t.Errorf("%s\ngave %v, want %v", lines, got, want)
		}
	}
}

func TestANonsensicalQuotaHoldsNothingBack(t *testing.T) {
	for _, reset := range []string{"", "-5", "-5s", "NaN", "1e3", "soon", "90001", "26h", "1136214000", "4102444800", "99999999999999999999", "2100-01-01T00:00:00Z"} {
		if got := quotasIn("x-ratelimit-remaining: 0\nx-ratelimit-reset: " + reset); got.forbidCalls() {
			t.Errorf("the reset %q gave %v", reset, got)
		}
	}
	for _, remaining := range []string{"", "-1", ".", "none", "0x0", "0, 10"} {
		if got := quotasIn("x-ratelimit-reset: 5\nx-ratelimit-remaining: " + remaining); got != nil {
			t.Errorf("%q remaining gave %v", remaining, got)
		}
	}
}

func TestEverySpellingOfAResetGivesTheSameWait(t *testing.T) {
	now, _ := http.ParseTime(serverNow)
	seeded.Check(t, func(t *rapid.T) {
		d := rapid.SampledFrom(dialects).Draw(t, "dialect")
		seconds := rapid.IntRange(1, 25*3600).Draw(t, "seconds")
		wait := time.Duration(seconds) * time.Second
		at := now.Add(wait)
		for _, reset := range []string{
			strconv.Itoa(seconds), fmt.Sprint(seconds, ".000"), wait.String(), fmt.Sprint(at.Unix()), fmt.Sprint(at.UnixMilli()),
			at.In(time.FixedZone("", 3600)).Format(time.RFC3339), at.Format(http.TimeFormat),
		} {
			if got := quotasIn(d.remaining + ": 0\n" + d.resets[0] + ": " + reset); !slices.Equal(got, quotas{{0, wait}}) {
				t.Fatalf("%s gave %v, want %v", reset, got, wait)
			}
		}
		name := strconv.Quote(rapid.StringMatching(`[ ,;=rt0"\\]*`).Draw(t, "name"))
		if got := quotasIn(fmt.Sprintf("RateLimit: %s;r=2;t=%d, %[1]s;t=1;r=3", name, seconds)); !slices.Equal(got, quotas{{2, wait}, {3, time.Second}}) {
			t.Fatalf("the policy %s gave %v", name, got)
		}
	})
}

func FuzzQuotas(f *testing.F) {
	f.Add(`"a";r=0;t=30, b;r=1`, "7", "1136214300.5", serverNow)
	f.Add("", "0", "6m0s", "")
	f.Add("r=0", "0", "2006-01-02T15:04:10Z", serverNow)
	f.Fuzz(func(t *testing.T, list, remaining, reset, date string) {
		header := http.Header{"Ratelimit": {list}, "X-Ratelimit-Remaining": {remaining}, "X-Ratelimit-Reset": {reset}, "Retry-After": {reset}, "Date": {date}}
		for _, q := range readQuotas(header, time.Now()) {
			if q.remaining < 0 || q.reset < 0 || q.reset > maxWait {
				t.Fatalf("%q gave %v", header, q)
			}
		}
	})
}

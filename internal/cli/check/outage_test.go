package check

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func queueOf(receives int, retention time.Duration) Queue {
	return Queue{MaxReceiveCount: receives, RetentionSeconds: int(retention.Seconds()), DeadLetter: &Queue{Name: "dead", RetentionSeconds: 14 * 86400}}
}

func TestOutageAdvisesMoreReceivesOnlyWhereTheyHelp(t *testing.T) {
	for _, c := range []struct {
		receives            int
		retention, retryFor time.Duration
		want                string
		raise               bool
	}{
		{1, 4 * day, time.Minute, "covers none", true},
		{2, 4 * day, 0, "covers 2.5m; a message can then be 2.5m late", true},
		{5, 4 * day, 0, "covers 15.8h; a message can then be 12h late", true},
		{5, 4 * day, day, "covers 1d; a message can then be 12h late", true},
		{5, 4 * day, 10 * time.Minute, "covers 20m; a message can then be 10m late", false},
		{100, 4 * day, 0, "covers 1d; a message can then be 15m late", false},
		{100, 4 * day, 3 * day, "covers 3d; a message can then be 2.41h late", true},
		{10, time.Hour, 0, "covers 57.5m; a message can then be 15m late", false},
		{1000, 4 * day, day, "covers 4d; a message can then be 15m late", false},
		{999, 14 * day, 14 * day, "covers 14d; a message can then be 40", false},
	} {
		o := OutageOf(queueOf(c.receives, c.retention), Limits{Interval: time.Minute, RetryFor: c.retryFor})
		if !strings.HasPrefix(o.String(), c.want) || (o.Command != "") != c.raise || (o.Advice != "") != c.raise {
			t.Errorf("%+v: got %q, with the advice %q", c, o, o.Advice)
		}
		if asks := strings.Contains(o.Advice, "set POLLER_RETRY_FOR"); asks != (c.raise && c.retryFor == 0) {
			t.Errorf("%+v: the advice is %q", c, o.Advice)
		}
	}
	if o := OutageOf(Queue{RetentionSeconds: 86400}, Limits{}); o != nil {
		t.Errorf("with no dead-letter queue: %v", o)
	}
}

func TestRaiseCommandSurvivesTheShell(t *testing.T) {
	for _, q := range []Queue{
		{url: "https://sqs.eu-west-1.amazonaws.com/123456789012/orders", region: "eu-west-1", deadLetterARN: "arn:aws:sqs:eu-west-1:123456789012:dead"},
		{url: "http://[::1]:9324/it's a/$HOME;*/orders", endpoint: "http://[::1]:9324", deadLetterARN: `arn:aws:sqs:local:'"\ $HOME:dead`},
	} {
		out, err := exec.CommandContext(t.Context(), "sh", "-c", `aws() { printf '%s\n' "$@"; }; `+q.raiseCommand()).Output()
		if err != nil {
			t.Fatalf("%s: %v", q.raiseCommand(), err)
		}
		args := strings.Split(strings.TrimSpace(string(out)), "\n")
		want := []string{"sqs", "set-queue-attributes", "--queue-url", q.url}
		if q.region != "" {
			want = append(want, "--region", q.region)
		}
		if q.endpoint != "" {
			want = append(want, "--endpoint-url", q.endpoint)
		}
		if diff := cmp.Diff(append(want, "--attributes"), args[:len(args)-1]); diff != "" {
			t.Error(diff)
		}
		var attributes, policy map[string]string
		_ = json.Unmarshal([]byte(args[len(args)-1]), &attributes)
		_ = json.Unmarshal([]byte(attributes["RedrivePolicy"]), &policy)
		if len(attributes) != 1 || !cmp.Equal(policy, map[string]string{"deadLetterTargetArn": q.deadLetterARN, "maxReceiveCount": "1000"}) {
			t.Errorf("the attributes are %s", args[len(args)-1])
		}
	}
}

func TestWarnsOfARetryPeriodThatDoesNotFitTheQueue(t *testing.T) {
	for name, c := range map[string]struct {
		queue  Queue
		limits Limits
		want   string
	}{
		"receives that outlast the retention": {queueOf(1000, 4*day), Limits{}, "never reaches the dead-letter queue: set POLLER_RETRY_FOR"},
		"or do so with rare runs":             {queueOf(5, 4*day), Limits{Interval: day}, "never reaches the dead-letter queue"},
		"but not with a period":               {queueOf(1000, 4*day), Limits{RetryFor: day}, ""},
		"receives that end in time":           {queueOf(300, 4*day), Limits{}, ""},
		"a period that the receives cover":    {queueOf(5, 4*day), Limits{RetryFor: 60 * time.Hour}, ""},
		"one that they do not":                {queueOf(5, 4*day), Limits{RetryFor: 61 * time.Hour}, "maxReceiveCount 5 allows at most 2.5d"},
		"one beyond the retention":            {queueOf(1000, 4*day), Limits{RetryFor: 5 * day}, "POLLER_RETRY_FOR (5d) is longer than the retention (4d)"},
		"no dead-letter queue":                {Queue{RetentionSeconds: 3600, holdsDeadLetters: true}, Limits{RetryFor: day}, "nowhere to reject"},
	} {
		c.limits.Interval = max(c.limits.Interval, time.Minute)
		got := Warnings(c.queue, c.limits, time.Now())
		if len(got) != min(len(c.want), 1) || c.want != "" && !strings.Contains(got[0], c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestFewReceivesGetOneNumberToAimFor(t *testing.T) {
	for retryFor, want := range map[time.Duration]bool{0: false, time.Minute: true} {
		q, limits := queueOf(3, day), Limits{Interval: time.Minute, RetryFor: retryFor}
		got := Warnings(q, limits, time.Now())
		if len(got) != 1 || strings.Contains(got[0], "use 5 or more") != want || (OutageOf(q, limits).Command == "") != want {
			t.Errorf("a period of %v: %q", retryFor, got)
		}
	}
}

package behaviour

import (
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/google/go-cmp/cmp"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
)

func configFrom(region string, env map[string]string) (poller.Config, error) {
	return poller.ConfigFromEnv(aws.Config{Region: region}, func(name string) string { return env[name] })
}

func TestEachBadSettingGetsOneErrorThatNamesIt(t *testing.T) {
	for name, values := range map[string][]string{
		"POLLER_QUEUE":             {"", "my queue", "arn:aws:sns:us-east-1:123456789012:x", "https://example.com"},
		"POLLER_CONCURRENCY":       {"0", "-1", "ten", "1.5", "99999"},
		"POLLER_BATCH_SIZE":        {"0", "10001"},
		"POLLER_PARALLEL_CYCLES":   {"0"},
		"POLLER_DELETE_MODE":       {"both"},
		"POLLER_LINGER":            {"50", "-1s"},
		"POLLER_WAIT_TIME":         {"0s", "21s", "1500ms", "5"},
		"POLLER_IDLE_TIMEOUT":      {"soon"},
		"POLLER_FLUSH_MARGIN":      {"1ms", "1"},
		"POLLER_HANDLER_TIMEOUT":   {"30", "13h"},
		"POLLER_RETRY_DELAY":       {"10ms", "1h"},
		"POLLER_RUN_MAX_MESSAGES":  {"0"},
		"POLLER_RUN_MAX_DURATION":  {"0s"},
		"POLLER_RATE_LIMIT":        {"20", "0/s", "1/48h", "1000000/s"},
		"POLLER_ACTIVE_HOURS":      {"01:00-05:00", "01:00-05:00 Mars/Olympus"},
		"POLLER_UNWRAP_SNS":        {"maybe"},
		"POLLER_SCHEDULE_INTERVAL": {"1"},
		"POLLER_MAX_INVOCATIONS":   {"0", "1001"},
		"POLLER_METRICS":           {"statsd"},
		"POLLER_METRICS_NAMESPACE": {"AWS/SQS", "naïve"},
		"POLLER_METRICS_DETAILED":  {"2"},
		"POLLER_LOG_LEVEL":         {"loud"},
	} {
		for _, value := range values {
			env := map[string]string{"POLLER_QUEUE": "jobs"}
			env[name] = value
			_, err := configFrom("us-east-1", env)
			if err == nil || !strings.HasPrefix(err.Error(), name+": ") || strings.Contains(err.Error(), "\n") {
				t.Errorf("%s=%q: error = %v, want one that names it", name, value, err)
			}
		}
	}
}

func TestSettingsIgnoreSpaceAndCase(t *testing.T) {
	const url = "https://sqs.eu-west-1.amazonaws.com/123456789012/jobs"
	cfg, err := configFrom("", map[string]string{
		"POLLER_QUEUE": " " + url + "\n", "POLLER_CONCURRENCY": " 3 ", "POLLER_DELETE_MODE": "Single", "POLLER_LINGER": " ",
		"POLLER_RATE_LIMIT": "600/M", "POLLER_IDLE_TIMEOUT": "0s", "POLLER_WAIT_TIME": "20S", "POLLER_METRICS": "EMF",
	})
	want := []poller.Route{{Queue: url, Concurrency: 3, SingleDeletes: true, RateLimit: per(600, time.Minute), WaitTime: 20 * time.Second}}
	if diff := cmp.Diff(want, cfg.Routes); err != nil || diff != "" {
		t.Errorf("error %v, routes (-want +got):\n%s", err, diff)
	}
	equal(t, "EMF and CloudWatch set", []bool{cfg.Metrics.EMF != nil, cfg.Metrics.CloudWatch != nil}, []bool{true, false})
}

func TestQueueNameNeedsARegion(t *testing.T) {
	_, err := configFrom("", map[string]string{"POLLER_QUEUE": "jobs"})
	errorHas(t, err, "POLLER_QUEUE", "AWS_REGION")
}

func TestNewNamesEveryMistake(t *testing.T) {
	_, err := poller.New(poller.Config{MaxInvocations: 2, Routes: []poller.Route{
		{Queue: "a", Handler: takes(0), Concurrency: -1},
		{Queue: "a"},
		{Queue: "b", Handler: takes(0), HandlerTimeout: time.Minute, MaxDuration: time.Second, RateLimit: poller.Rate{Messages: 5}},
	}})
	errorHas(t, err, "Config.SQS", "Config.Lambda", "route a: Concurrency: must be from 1 to 10000, not -1", "one of Handler and BatchHandler", "another route has this name", "HandlerTimeout: 1m0s is longer", "RateLimit")
	_, err = poller.New(poller.Config{SQS: pollertest.New(pollertest.Config{})})
	errorHas(t, err, "Config.Routes")
}

func TestEventsThatStartARun(t *testing.T) {
	for _, event := range []string{
		``, `null`, `{}`, `{"routes": null}`, `{"maxMessages": "5"}`,
		`{"version": "0", "detail-type": "Scheduled Event", "source": "aws.events", "time": "2026-01-01T00:00:00Z", "detail": {}}`,
		`{"version": "0", "detail-type": "Scheduled Event", "source": "aws.scheduler", "detail": "{}"}`,
	} {
		inBubble(t, standard, func(f *fixture) {
			f.send("A1")
			r, err := f.try(f.poller(poller.Route{}), time.Minute, event)
			if err != nil || r.Deleted != 1 {
				f.Errorf("event %s: deleted %d, error %v", event, r.Deleted, err)
			}
		})
	}
}

func TestBadEventTouchesNothing(t *testing.T) {
	for event, want := range map[string]string{
		`[]`:                       "JSON object",
		`{"queue": "other"}`:       `unknown key "queue"`,
		`{"Records": []}`:          `unknown key "Records"`,
		`{"maxMessages": 0}`:       "maxMessages",
		`{"maxDuration": 30}`:      "needs a unit",
		`{"routes": []}`:           "routes",
		`{"routes": ["other"]}`:    `no route is named "other"`,
		`{"helper": {"until": 1}}`: "helper",
		strings.Repeat(" ", 2<<20): "limit",
	} {
		inBubble(t, standard, func(f *fixture) {
			_, err := f.try(f.poller(poller.Route{}), time.Minute, event)
			errorHas(f, err, want)
			equal(f, "requests", f.asked, map[string]int{})
		})
	}
}

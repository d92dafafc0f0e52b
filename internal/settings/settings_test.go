package settings_test

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/settings"
	"github.com/poller/poller/target"
)

type variables map[string]string

func (v variables) reader() *settings.Reader {
	return settings.NewReader(func(name string) string { return v[strings.TrimPrefix(name, "POLLER_")] })
}

func TestEveryRowIsComplete(t *testing.T) {
	seen := map[string]bool{}
	for _, s := range settings.All() {
		if !regexp.MustCompile(`^POLLER_[A-Z0-9_]+$`).MatchString(s.Name) || s.Section == 0 || s.Help == "" || s.Value == "" {
			t.Errorf("%+v needs a name, a section, help and a kind", s)
		}
		if seen[s.Name] || s.Field != "" && seen[s.Field] {
			t.Errorf("%s repeats a name or a field", s.Name)
		}
		seen[s.Name], seen[s.Field] = true, true
	}
}

// fill panics if a row does not fit its field.
func fill[S any](r *settings.Reader) {
	var config S
	settings.Fill(r, &config)
	settings.SetDefaults(&config)
}

func TestEveryRowFitsAPublicField(t *testing.T) {
	var read []string
	r := settings.NewReader(func(name string) string {
		read = append(read, name)
		return ""
	})
	fill[poller.Config](r)
	fill[poller.Route](r)
	fill[target.HTTPConfig](r)
	fill[target.QueueConfig](r)
	fill[target.LambdaConfig](r)
	for _, s := range settings.All() {
		if s.Field != "" && !slices.Contains(read, s.Name) {
			t.Errorf("%s: %s is in none of the public structs", s.Name, s.Field)
		}
	}
}

func TestBlankIsZeroAndZeroIsTheDefault(t *testing.T) {
	r := variables{"QUEUE": "jobs", "CONCURRENCY": " ", "LINGER": "\t", "UNWRAP_SNS": " ", "RETRY_DELAY": "3s"}.reader()
	var route poller.Route
	settings.Fill(r, &route)
	if diff := cmp.Diff(poller.Route{Queue: "jobs", RetryDelay: 3 * time.Second}, route); diff != "" || r.Err() != nil {
		t.Errorf("error %v, route (-want +got):\n%s", r.Err(), diff)
	}
	if settings.SetDefaults(&route); route.Concurrency != 10 || route.WaitTime != time.Second || route.RetryDelay != 3*time.Second {
		t.Errorf("with its defaults, the route is %+v", route)
	}
}

func TestSpaceAndLetterCaseDoNotMatter(t *testing.T) {
	r := variables{"CONCURRENCY": " 010 ", "METRICS": "EMF\r", "UNWRAP_SNS": " Yes", "HTTP_WORKER_HEADERS": "OFF"}.reader()
	if settings.Concurrency.Read(r) != 10 || settings.Metrics.Read(r) != "emf" || !settings.UnwrapSNS.Read(r) || !settings.HTTPWorkerHeaders.Read(r) || r.Err() != nil {
		t.Errorf("a setting was misread; error: %v", r.Err())
	}
}

func TestEachBadSettingGetsOneErrorThatNamesIt(t *testing.T) {
	r := variables{"CONCURRENCY": "0", "BATCH_SIZE": "99999999999", "LINGER": "0s", "METRICS": "loud", "UNWRAP_SNS": "maybe"}.reader()
	settings.Concurrency.Read(r)
	settings.BatchSize.Read(r)
	settings.Linger.Read(r)
	settings.Metrics.Read(r)
	settings.UnwrapSNS.Read(r)
	const want = `POLLER_CONCURRENCY: "0" is not a whole number from 1
POLLER_BATCH_SIZE: "99999999999" is out of range
POLLER_LINGER: must be above zero; leave it blank for the default
POLLER_METRICS: "loud" is not one of cloudwatch, emf, off
POLLER_UNWRAP_SNS: "maybe" is neither true nor false`
	if first, ok := errors.AsType[*settings.Error](r.Err()); !ok || first.Setting != settings.Concurrency.Setting || r.Err().Error() != want {
		t.Errorf("got:\n%v\nwant:\n%s", r.Err(), want)
	}
}

func TestAFieldAndItsVariableHaveOneRange(t *testing.T) {
	const why = ": must be from 1s to 20s, not 21s"
	r := variables{"WAIT_TIME": "21s"}.reader()
	settings.WaitTime.Read(r)
	byField := errors.Join(settings.CheckFields(&poller.Route{Queue: "jobs", WaitTime: 21 * time.Second})...)
	if r.Err() == nil || r.Err().Error() != "POLLER_WAIT_TIME"+why || byField == nil || byField.Error() != "WaitTime"+why {
		t.Errorf("the variable gave %v, and the field %v", r.Err(), byField)
	}
}

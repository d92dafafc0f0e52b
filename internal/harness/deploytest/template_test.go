package deploytest

import (
	"encoding/json"
	"errors"
	"go/token"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.yaml.in/yaml/v3"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/settings"
)

type function struct {
	Timeout     string `yaml:"Timeout"`
	Environment struct {
		Variables map[string]string `yaml:"Variables"`
	} `yaml:"Environment"`
	Events map[string]struct {
		Properties struct {
			Schedule string `yaml:"Schedule"`
		} `yaml:"Properties"`
	} `yaml:"Events"`
}

func (s *stack) variables() map[string]string {
	return properties[function](s, "PollerFunction").Environment.Variables
}

// setByPlatform are the variables of Lambda, of the SDK's files and of Go's runtime. A template may not, or need not, set them.
var setByPlatform = regexp.MustCompile(`^(AWS_LAMBDA_\w+|AWS_REGION|AWS_CONFIG_FILE|AWS_SHARED_CREDENTIALS_FILE|_X_AMZN_TRACE_ID|GOMEMLIMIT)$`)

func TestTheTemplateDeclaresExactlyTheVariablesThatTheCodeReads(t *testing.T) {
	declared := newStack(t, nil).variables()
	read := needsOf(t, entryPoints...).variables
	for _, s := range settings.All() {
		if s.Field != "" {
			read[s.Name] = token.Position{Filename: s.Field} // read into its field, with no mention of its row
		}
		if s.ServeOnly {
			delete(read, s.Name) // a function never serves
		}
	}
	for name, place := range read {
		if _, ok := declared[name]; !ok && !setByPlatform.MatchString(name) {
			t.Errorf("%s: reads %s, which template.yaml does not declare", place, name)
		}
	}
	for name := range declared {
		if _, ok := read[name]; !ok && strings.HasPrefix(name, "POLLER_") {
			t.Errorf("template.yaml declares %s, which the function never reads", name)
		}
	}
}

func TestEachSettingComesFromTheParameterOfItsName(t *testing.T) {
	for _, setting := range settings.All() {
		if setting == settings.ScheduleInterval.Setting {
			continue // derived
		}
		if setting.ServeOnly {
			continue
		}
		var name strings.Builder
		for word := range strings.SplitSeq(setting.Flag(), "-") {
			name.WriteString(strings.ToUpper(word[:1]) + word[1:])
		}
		s := newStack(t, nil)
		s.values[name.String()] = "chosen"
		if _, ok := s.Parameters[name.String()]; !ok || s.variables()[setting.Name] != "chosen" {
			t.Errorf("%s does not come from a parameter %s", setting.Name, &name)
		}
	}
}

func TestThePollerAcceptsTheDefaultVariables(t *testing.T) {
	variables := newStack(t, parameters{"Queue": queueARN}).variables()
	if _, err := poller.ConfigFromEnv(aws.Config{}, func(name string) string { return variables[name] }); err != nil {
		t.Error(err)
	}
}

func TestLocalFilesSetOnlyDeclaredVariablesAndStayOffAWS(t *testing.T) {
	declared := newStack(t, nil).variables()
	for _, file := range []string{"events/env.json", "events/env-fifo.json"} {
		var functions map[string]map[string]string
		if err := json.Unmarshal(readFile(t, file), &functions); err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		variables := functions["PollerFunction"]
		for name := range variables {
			if _, ok := declared[name]; !ok {
				t.Errorf("%s sets %s, which SAM would drop: template.yaml does not declare it", file, name)
			}
		}
		if got := variables["AWS_ENDPOINT_URL"]; got != "http://localstack:4566" {
			t.Errorf("%s: AWS_ENDPOINT_URL = %q, want LocalStack's", file, got)
		}
	}
}

func TestARunEndsBeforeTheNextTick(t *testing.T) {
	s := newStack(t, parameters{"Target": "print-and-delete"})
	for _, minutes := range s.Parameters["ScheduleMinutes"].AllowedValues {
		for _, seconds := range s.Parameters["Timeout"].AllowedValues {
			s.values["ScheduleMinutes"], s.values["Timeout"] = minutes, seconds
			f := properties[function](s, "PollerFunction")
			interval, err := settings.ParseDuration(f.Environment.Variables[settings.ScheduleInterval.Name])
			if err != nil {
				t.Fatal(err)
			}
			want := "rate(" + strconv.Itoa(int(interval.Minutes())) + " minutes)"
			if interval == time.Minute {
				want = "rate(1 minute)"
			}
			if got := f.Events["Tick"].Properties.Schedule; got != want {
				t.Errorf("the rule is %s while the poller is told %v", got, interval)
			}
			timeout, err := time.ParseDuration(f.Timeout + "s")
			if refused := len(s.refusals()) > 0; err != nil || refused != (timeout >= interval) {
				t.Errorf("a timeout of %ss every %v: refused = %t", f.Timeout, interval, refused)
			}
		}
	}
}

func TestParametersThatCannotWorkAreRefused(t *testing.T) {
	for cause, wrong := range map[string]parameters{
		"needs a Target":              {"Target": ""},
		"takes the place of Target":   {"HttpEndpoints": secretARN, "Key": "{body.tenant}"},
		"needs Key":                   {"HttpEndpoints": secretARN, "Target": ""},
		"needs RouteQueueArns":        {"Config": "routes.yaml"},
		"needs Queue":                 {"DeadLetterQueueArn": deadARN},
		"needs DeadLetterQueueArn":    {"Queue": queueARN, "RetryFor": "24h"},
		"needs RateLimit":             {"LimitTable": "limits"},
		"NewLimitTable needs":         {"NewLimitTable": "limits"},
		"the place of LimitTable":     {"NewLimitTable": "limits", "LimitTable": "other", "RateLimit": "10/s"},
		"needs HttpApiArns":           {"HttpSigv4": "execute-api"},
		"needs HttpFunctionUrlArns":   {"HttpSigv4": "lambda"},
		"needs a ReservedConcurrency": {"MaxInvocations": "4", "ReservedConcurrency": "1"},
		"needs SecurityGroupIds":      {"SubnetIds": "subnet-1"},
		"needs SubnetIds":             {"SecurityGroupIds": "sg-1"},
		"needs Alarms":                {"AlarmTopicArn": "arn:aws:sns:us-east-1:123456789012:pager"},
	} {
		overrides := parameters{"Target": "print-and-delete"}
		maps.Copy(overrides, wrong)
		if got := newStack(t, overrides).refusals(); len(got) != 1 || !strings.Contains(got[0], cause) {
			t.Errorf("%v: refusals = %q, want one that says %q", wrong, got, cause)
		}
	}
	if got := newStack(t, parameters{"Program": "examples/orders"}).refusals(); got != nil {
		t.Errorf("a Go handler needs no target, but: %q", got)
	}
}

func TestEndpointsInASecretTakeThePlaceOfATarget(t *testing.T) {
	s := newStack(t, parameters{"HttpEndpoints": secretARN, "Key": "{body.tenant}"})
	if got := s.refusals(); got != nil || s.variables()["POLLER_HTTP_ENDPOINTS"] != secretARN {
		t.Errorf("refusals %q, variables %v", got, s.variables())
	}
	var template struct {
		Parameters map[string]struct {
			Pattern string `yaml:"AllowedPattern"`
		} `yaml:"Parameters"`
	}
	if err := yaml.Unmarshal(readFile(t, "template.yaml"), &template); err != nil {
		t.Fatal(err)
	}
	allowed := regexp.MustCompile("^" + template.Parameters["HttpEndpoints"].Pattern + "$")
	for value, want := range map[string]bool{"": true, secretARN: true, "endpoints.yaml": false, queueARN: false, secretARN + "*": false} {
		if allowed.MatchString(value) != want {
			t.Errorf("%q: allowed should be %t", value, want)
		}
	}
}

func TestCreatedQueuesSuitTheirParameters(t *testing.T) {
	type queue struct {
		FIFO      bool              `yaml:"FifoQueue"`
		Retention int               `yaml:"MessageRetentionPeriod"`
		Redrive   map[string]string `yaml:"RedrivePolicy"`
	}
	const day = 24 * 60 * 60
	after := func(receives string) map[string]string {
		return map[string]string{"deadLetterTargetArn": "<NewDeadLetterQueue.Arn>", "maxReceiveCount": receives}
	}
	redrive := after("5")
	for name, tc := range map[string]struct {
		parameters parameters
		want       []queue // the dead-letter queue first
	}{
		"standard":   {nil, []queue{{false, 14 * day, nil}, {false, 4 * day, redrive}}},
		"FIFO":       {parameters{"NewQueueType": "fifo"}, []queue{{true, 14 * day, nil}, {true, 4 * day, redrive}}},
		"never skip": {parameters{"NewQueueType": "fifo", "NewQueueMaxReceives": "unlimited"}, []queue{{true, 14 * day, nil}}},
		"existing":   {parameters{"Queue": queueARN}, nil},
		"routes":     {parameters{"Config": "routes.yaml"}, nil},

		"chosen receives":     {parameters{"NewQueueMaxReceives": "7"}, []queue{{false, 14 * day, nil}, {false, 4 * day, after("7")}}},
		"a period":            {parameters{"RetryFor": "168h"}, []queue{{false, 14 * day, nil}, {false, 14 * day, after("1000")}}},
		"a period, 5 chosen":  {parameters{"RetryFor": "24h", "NewQueueMaxReceives": "5"}, []queue{{false, 14 * day, nil}, {false, 14 * day, redrive}}},
		"a period, unlimited": {parameters{"RetryFor": "24h", "NewQueueMaxReceives": "unlimited"}, []queue{{false, 14 * day, nil}}},
	} {
		s := newStack(t, tc.parameters)
		var got []queue
		for _, resource := range s.created("AWS::SQS::Queue") {
			got = append(got, properties[queue](s, resource))
		}
		if diff := cmp.Diff(tc.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestTheStackCreatesALimitTableOnlyIfAsked(t *testing.T) {
	for _, overrides := range []parameters{nil, {"LimitTable": "limits"}} {
		if tables := newStack(t, overrides).created("AWS::DynamoDB::Table"); tables != nil {
			t.Errorf("%v: creates %q", overrides, tables)
		}
	}
	s := newStack(t, parameters{"Target": "print-and-delete", "RateLimit": "10/s", "NewLimitTable": "limits"})
	if table := s.variables()["POLLER_LIMIT_TABLE"]; table != "<CreatedLimitTable>" || s.refusals() != nil {
		t.Errorf("the function's table is %q, and the refusals are %q", table, s.refusals())
	}
	type table struct {
		Name       string              `yaml:"TableName"`
		Billing    string              `yaml:"BillingMode"`
		Attributes []map[string]string `yaml:"AttributeDefinitions"`
		Keys       []map[string]string `yaml:"KeySchema"`
	}
	want := table{"limits", "PAY_PER_REQUEST", []map[string]string{{"AttributeName": "id", "AttributeType": "S"}}, []map[string]string{{"AttributeName": "id", "KeyType": "HASH"}}}
	if diff := cmp.Diff(want, properties[table](s, "CreatedLimitTable")); diff != "" {
		t.Errorf("table (-want +got):\n%s", diff)
	}
}

type alarm struct {
	Metric     string              `yaml:"MetricName"`
	Dimensions []map[string]string `yaml:"Dimensions"`
	Actions    []string            `yaml:"AlarmActions"`
	Period     int                 `yaml:"Period"`
	Periods    periods             `yaml:"EvaluationPeriods"`
	Datapoints int                 `yaml:"DatapointsToAlarm"`
}

// periods may come from a parameter, as text.
type periods int

func (p *periods) UnmarshalYAML(node *yaml.Node) error {
	n, err := strconv.Atoi(node.Value)
	*p = periods(n)
	return err
}

func (a alarm) String() string { return a.Metric + " " + a.Dimensions[0]["Value"] }

// alarms lists what is watched, sorted.
func (s *stack) alarms() []string {
	var watched []string
	for _, resource := range s.created("AWS::CloudWatch::Alarm") {
		watched = append(watched, properties[alarm](s, resource).String())
	}
	slices.Sort(watched)
	return watched
}

// Lambda dates an error at its run's start, and reports it at the run's end.
func TestTheErrorsAlarmLooksBackOverTheLongestRun(t *testing.T) {
	s := newStack(t, parameters{"Alarms": "true"})
	a := properties[alarm](s, "ErrorsAlarm")
	for _, timeout := range s.Parameters["Timeout"].AllowedValues {
		// The run may have started at the very end of its period, and the report takes a minute.
		if seconds, _ := strconv.Atoi(timeout); a.Period*(int(a.Periods)-1) < seconds+60 || a.Datapoints != 1 {
			t.Errorf("%d of %d periods of %d s can miss a failed run of %s s", a.Datapoints, a.Periods, a.Period, timeout)
		}
	}
}

func TestReleasedParametersTakeWhatTheyTook(t *testing.T) {
	type parameter map[string]yaml.Node
	var released map[string]parameter
	var current struct {
		Parameters map[string]parameter `yaml:"Parameters"`
	}
	if err := errors.Join(
		yaml.Unmarshal(readFile(t, "internal/harness/deploytest/testdata/released.yaml"), &released),
		yaml.Unmarshal(readFile(t, "template.yaml"), &current),
	); err != nil || len(released) == 0 {
		t.Fatalf("%d released parameters, error %v", len(released), err)
	}
	// It also takes a blank, which is 5 unless RetryFor is set. A default of 5 could not be told from a choice.
	receives := released["NewQueueMaxReceives"]
	pattern, fallback := receives["AllowedPattern"], receives["Default"]
	pattern.Value, fallback.Value = "("+pattern.Value+")?", ""
	receives["AllowedPattern"], receives["Default"] = pattern, fallback

	for name, was := range released {
		is := current.Parameters[name]
		delete(is, "Description")
		delete(is, "ConstraintDescription")
		if diff := cmp.Diff(was, is, cmpopts.IgnoreFields(yaml.Node{}, "Line", "Column")); diff != "" {
			t.Errorf("%s (-released +now):\n%s", name, diff)
		}
	}
}

func TestAlarmsWatchOnlyWhatExists(t *testing.T) {
	const errs, ticks = "Errors <PollerFunction>", "Invocations <PollerFunction>"
	for name, tc := range map[string]struct {
		parameters parameters
		want       []string
	}{
		"by default": {nil, nil},
		"existing queues": {parameters{"Alarms": "true", "Queue": queueARN, "DeadLetterQueueArn": deadARN}, []string{
			"ApproximateAgeOfOldestMessage orders", "ApproximateNumberOfMessagesVisible orders-dead", errs, ticks, "MessagesFailed orders", "TargetUnavailable orders",
		}},
		"paused, without metrics": {parameters{"Alarms": "true", "ScheduleState": "DISABLED", "Metrics": "off"}, []string{
			"ApproximateAgeOfOldestMessage <NewQueue.QueueName>", "ApproximateNumberOfMessagesVisible <NewDeadLetterQueue.QueueName>", errs,
		}},
		"routes": {parameters{"Alarms": "true", "Config": "routes.yaml"}, []string{errs, ticks}},
	} {
		if diff := cmp.Diff(tc.want, newStack(t, tc.parameters).alarms()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestTheDashboardIsJSONThatShowsTheMetrics(t *testing.T) {
	body := properties[map[string]string](newStack(t, parameters{"Dashboard": "true"}), "PollerDashboard")["DashboardBody"]
	if !json.Valid([]byte(body)) || !strings.Contains(body, "RequestsSaved") || !strings.Contains(body, "FifoGroupLatency") {
		t.Errorf("the dashboard's body is:\n%s", body)
	}
}

package deploytest

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	"go.yaml.in/yaml/v3"

	"github.com/poller/poller/internal/cli/routesfile"
)

// everyGrant has each kind of route, and text that either format might take for its own.
const everyGrant = `
defaults: {dead-letter-queue: none, concurrency: 3}
routes:
  - {queue: a.fifo, dead-letter-queue: dead.fifo, target: "` + functionARN + `:$LATEST", rate-limit: 1/s, limit-table: limits}
  - {queue: a_fifo, target: "` + otherARN + `", active-hours: 01:00-05:00 UTC, rate-limit: 1/s, limit-table: "` + tableARN + `"}
  - {queue: "no", target: "https://a1.execute-api.eu-west-1.amazonaws.com/prod/${body.id}", http-sigv4: execute-api, s3-payload-buckets: [payloads], concurrency: ""}
  - queue: "1"
    name: "EOT @(alarms) ${var.name}"
    target: https://example.com
    http-secret: token
    unmatched: delete
    http-headers: {A: "{secret}", B: b}
    filter: "{\"body\": {\"a\": [\"${x} $${x} $$${x} %{ if x } %%{x} ~} \\\\ <&> {{resolve:ssm:x}} ${Token[1]} e\u0301 \U0001F600\"]}\n}"
`

// canonical spells a value so that only its meaning counts: not its keys' order, nor quotes.
func canonical(n *yaml.Node) string {
	var parts []string
	switch n.Kind {
	case yaml.MappingNode:
		for pair := range slices.Chunk(n.Content, 2) {
			parts = append(parts, pair[0].Value+": "+canonical(pair[1]))
		}
		slices.Sort(parts)
	case yaml.SequenceNode:
		for _, item := range n.Content {
			parts = append(parts, canonical(item))
		}
	default:
		return n.Value
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

func at(n *yaml.Node, path string) *yaml.Node {
	for key := range strings.SplitSeq(path, ".") {
		if n.Kind == yaml.SequenceNode {
			n = n.Content[0]
		}
		n = n.Content[slices.IndexFunc(n.Content, func(k *yaml.Node) bool { return k.Value == key })+1]
	}
	return n
}

// A deployed is what either format makes.
type deployed struct {
	Statements []string
	Alarms     []map[string]string
	Properties map[string]string
	Variables  map[string]string
	Refusals   int
}

// sameProperties has the place in Terraform, as a resource's type, blocks and an attribute, of a place in the template.
var sameProperties = map[string]string{
	"PollerFunction.Runtime":       "aws_lambda_function.runtime",
	"PollerFunction.Handler":       "aws_lambda_function.handler",
	"PollerFunction.Timeout":       "aws_lambda_function.timeout",
	"PollerFunction.MemorySize":    "aws_lambda_function.memory_size",
	"PollerFunction.Architectures": "aws_lambda_function.architectures",
	"PollerLogs.RetentionInDays":   "aws_cloudwatch_log_group.retention_in_days",

	"PollerFunction.Events.Tick.Properties.Schedule":                             "aws_cloudwatch_event_rule.schedule_expression",
	"PollerFunction.Events.Tick.Properties.State":                                "aws_cloudwatch_event_rule.state",
	"PollerFunction.Events.Tick.Properties.RetryPolicy.MaximumRetryAttempts":     "aws_cloudwatch_event_target.retry_policy.maximum_retry_attempts",
	"PollerFunction.Events.Tick.Properties.RetryPolicy.MaximumEventAgeInSeconds": "aws_cloudwatch_event_target.retry_policy.maximum_event_age_in_seconds",
	"PollerFunction.EventInvokeConfig.MaximumRetryAttempts":                      "aws_lambda_function_event_invoke_config.maximum_retry_attempts",
	"PollerFunction.EventInvokeConfig.MaximumEventAgeInSeconds":                  "aws_lambda_function_event_invoke_config.maximum_event_age_in_seconds",
}

func (s *stack) deployed() deployed {
	s.values["PollerLogs.Arn"] = "<PollerLogs>:*" // as CloudFormation gives it
	of := func(resource string) *yaml.Node { return s.eval(new(s.Resources[resource].Properties)) }
	d := deployed{Properties: map[string]string{}, Variables: s.variables(), Refusals: len(s.refusals())}
	statements := at(of("PollerRole"), "Policies.PolicyDocument.Statement").Content
	for _, name := range s.created("AWS::IAM::Policy") {
		statements = append(statements, at(of(name), "PolicyDocument.Statement").Content...)
	}
	for _, statement := range statements {
		d.Statements = append(d.Statements, canonical(statement))
	}
	for _, name := range s.created("AWS::CloudWatch::Alarm") {
		alarm, properties := map[string]string{}, of(name)
		for pair := range slices.Chunk(properties.Content, 2) {
			alarm[snake(pair[0].Value)] = canonical(pair[1])
		}
		alarm["dimensions"] = fmt.Sprintf("(%s: %s)", at(properties, "Dimensions.Name").Value, at(properties, "Dimensions.Value").Value)
		d.Alarms = append(d.Alarms, alarm)
	}
	for place := range sameProperties {
		resource, path, _ := strings.Cut(place, ".")
		d.Properties[place] = canonical(at(of(resource), path))
	}
	return d.tidy()
}

func (m tfModule) deployed() deployed {
	d := deployed{Properties: map[string]string{}, Refusals: len(m.refusals())}
	for _, policy := range m.created("aws_iam_role_policy") {
		for _, statement := range at(parseJSON(m.t, m.get(policy, "policy").AsString()), "Statement").Content {
			d.Statements = append(d.Statements, canonical(statement))
		}
	}
	for _, resource := range m.created("aws_cloudwatch_metric_alarm") {
		alarm := map[string]string{}
		for name := range resource.Body.Attributes {
			if name != "count" && name != "alarm_name" && !m.get(resource, name).IsNull() {
				alarm[name] = canonical(m.node(resource, name))
			}
		}
		d.Alarms = append(d.Alarms, alarm)
	}
	find := func(place string) *yaml.Node {
		path := strings.Split(place, ".")
		kinds := slices.Concat([]string{"resource"}, path[1:len(path)-1])
		return m.node(within(m.created(path[0]), kinds...)[0], path[len(path)-1])
	}
	for place, own := range sameProperties {
		d.Properties[place] = canonical(find(own))
	}
	if err := find("aws_lambda_function.environment.variables").Decode(&d.Variables); err != nil {
		m.t.Fatal(err)
	}
	return d.tidy()
}

func (d deployed) tidy() deployed {
	maps.DeleteFunc(d.Variables, func(_, value string) bool { return value == "" })
	slices.SortFunc(d.Alarms, func(a, b map[string]string) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	return d
}

func TestTerraformMakesWhatTheTemplateMakes(t *testing.T) {
	built := templateOf(t, everyGrant)
	zipped := fileOf(t, everyGrant, "poller.routes.yaml", "--zip", "s3://releases/v1/poller.zip")
	terraform := fileOf(t, everyGrant, "poller.routes.tf", "--format", "terraform")

	t.Run("under any parameters", func(t *testing.T) {
		const topic = "arn:aws:sns:us-east-1:123456789012:pager"
		for _, overrides := range []parameters{
			nil,
			{"Alarms": "true"},
			{"Alarms": "true", "Metrics": "off", "ScheduleState": "DISABLED", "AlarmOldestMessageSeconds": "60"},
			{"Alarms": "true", "AlarmTopicArn": topic, "Metrics": "emf", "ScheduleMinutes": "720", "Timeout": "895"},
			{"Alarms": "true", "MetricsNamespace": "Shop", "ScheduleMinutes": "5", "MaxInvocations": "3", "LogLevel": "debug"},
			{"KmsKeyArns": keyARN + "," + keyARN + "5", "HttpApiArns": apiARN, "HttpFunctionUrlArns": functionARN, "SubnetIds": "subnet-1", "SecurityGroupIds": "sg-1"},
			{"Architecture": "x86_64", "MemorySize": "128", "LogRetentionDays": "7"},
			// Each of these breaks rules.
			{"AlarmTopicArn": topic, "SubnetIds": "subnet-1", "Timeout": "115"},
			{"MaxInvocations": "2", "ReservedConcurrency": "1", "Timeout": "295", "ScheduleMinutes": "3"},
		} {
			got := moduleOf(t, terraform, overrides).deployed()
			if diff := cmp.Diff(stackOf(t, zipped, overrides).deployed(), got); diff != "" {
				t.Errorf("%v (-template +Terraform):\n%s", overrides, diff)
			}
			got.Variables["POLLER_CONFIG"] = "routes.yaml"
			if diff := cmp.Diff(stackOf(t, built, overrides).deployed(), got); diff != "" {
				t.Errorf("%v (-template for sam build +Terraform):\n%s", overrides, diff)
			}
		}
	})

	m := moduleOf(t, terraform, parameters{"Alarms": "true"})
	t.Run("with every alarm under its own name", func(t *testing.T) {
		labels, names := map[string]bool{}, map[string]bool{}
		for _, alarm := range m.created("aws_cloudwatch_metric_alarm") {
			labels[alarm.Labels[1]], names[m.get(alarm, "alarm_name").AsString()] = hclsyntax.ValidIdentifier(alarm.Labels[1]), true
		}
		// Two for the function, three for each queue, and one for the dead letters.
		if len(labels) != 15 || len(names) != 15 || slices.Contains(slices.Collect(maps.Values(labels)), false) {
			t.Errorf("want 15 of each, and all valid: %v, %v", labels, names)
		}
	})
	t.Run("with the log group that Lambda writes to", func(t *testing.T) {
		group, function := m.get(m.created("aws_cloudwatch_log_group")[0], "name"), m.get(m.created("aws_lambda_function")[0], "function_name")
		if group.AsString() != "/aws/lambda/"+function.AsString() {
			t.Errorf("the group is %#v, and the function %#v", group, function)
		}
	})
	t.Run("with the table that is given by name", func(t *testing.T) {
		if got := m.get(m.created("aws_dynamodb_table")[0], "for_each"); !got.RawEquals(cty.TupleVal([]cty.Value{cty.StringVal("limits")})) {
			t.Errorf("creates %#v", got)
		}
	})
	t.Run("with the routes as they were written", func(t *testing.T) {
		config := m.deployed().Variables["POLLER_CONFIG"]
		if diff := cmp.Diff(settingsOf(t, everyGrant), settingsOf(t, config)); diff != "" {
			t.Errorf("(-file +function):\n%s", diff)
		}
		if bytes.Contains(zipped, []byte("{{resolve:")) || bytes.Contains(zipped, []byte("${Token[")) {
			t.Error("CloudFormation or the CDK would fill in a route's text")
		}
	})
	t.Run("laid out as tofu fmt would", func(t *testing.T) {
		if diff := cmp.Diff(string(hclwrite.Format(terraform)), string(terraform)); diff != "" {
			t.Error(diff)
		}
	})
}

// settingsOf gives each route's name and settings.
func settingsOf(t *testing.T, config string) (all []map[string]string) {
	t.Helper()
	routes, err := routesfile.Parse("routes", []byte(config))
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range routes {
		texts := map[string]string{"name": r.Name}
		for name, value := range r.Values {
			texts[name] = value.Text
		}
		all = append(all, texts)
	}
	return all
}

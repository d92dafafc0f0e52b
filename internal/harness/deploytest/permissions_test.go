package deploytest

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
	"github.com/poller/poller/target"
)

const (
	queueARN    = "arn:aws:sqs:us-east-1:123456789012:orders"
	deadARN     = "arn:aws:sqs:us-east-1:123456789012:orders-dead"
	otherARN    = "arn:aws:sqs:eu-west-1:123456789012:archive"
	functionARN = "arn:aws:lambda:us-east-1:123456789012:function:ship"
	secretARN   = "arn:aws:secretsmanager:us-east-1:123456789012:secret:token-AbCdEf"
	apiARN      = "arn:aws:execute-api:us-east-1:123456789012:a1b2c3/prod/POST/orders"
	keyARN      = "arn:aws:kms:us-east-1:123456789012:key/1234"
	tableARN    = "arn:aws:dynamodb:eu-west-1:210987654321:table/limits"

	consume    = "sqs:ChangeMessageVisibility sqs:DeleteMessage sqs:GetQueueAttributes sqs:GetQueueUrl sqs:ReceiveMessage"
	produce    = "sqs:GetQueueAttributes sqs:GetQueueUrl sqs:SendMessage"
	shareLimit = "dynamodb:GetItem dynamodb:UpdateItem"
)

type policy struct {
	Document struct {
		Statements []struct {
			Actions   []string `yaml:"Action"`
			Resources []string `yaml:"Resource"`
		} `yaml:"Statement"`
	} `yaml:"PolicyDocument"`
}

// grants maps each resource to the actions that the function may call on it.
func (s *stack) grants() map[string][]string {
	policies := properties[struct {
		Policies []policy `yaml:"Policies"`
	}](s, "PollerRole").Policies
	for _, name := range s.created("AWS::IAM::Policy") {
		policies = append(policies, properties[policy](s, name))
	}
	grants := map[string][]string{}
	for _, p := range policies {
		for _, statement := range p.Document.Statements {
			for _, resource := range statement.Resources {
				grants[resource] = slices.Sorted(slices.Values(append(grants[resource], statement.Actions...)))
			}
		}
	}
	return grants
}

func TestTheRoleGrantsExactlyTheActionsThatTheCodeCalls(t *testing.T) {
	everything := newStack(t, parameters{"Target": functionARN, "HttpSecret": secretARN, "MaxInvocations": "2", "S3PayloadBuckets": "payloads", "LimitTable": tableARN})
	granted := slices.Concat(slices.Collect(maps.Values(everything.grants()))...)
	called := needsOf(t, entryPoints...).actions
	for action, place := range called {
		if !slices.Contains(granted, action) {
			t.Errorf("%s: calls %s, which template.yaml does not grant", place, action)
		}
	}
	for _, action := range granted {
		// Lambda itself writes the logs. S3 says that an object is missing only to those who may list.
		if _, ok := called[action]; !ok && !strings.HasPrefix(action, "logs:") && action != "s3:ListBucket" {
			t.Errorf("template.yaml grants %s, which the function never calls", action)
		}
	}
}

func TestEachFeatureAddsOnlyItsOwnPermissions(t *testing.T) {
	for name, tc := range map[string]struct {
		parameters parameters
		want       map[string]string // beside the log group and the queue
	}{
		"web hook":           {parameters{"Target": "https://example.com:8443/sqs"}, nil},
		"print":              {parameters{"Target": "print-and-delete"}, nil},
		"EMF":                {parameters{"Metrics": "emf"}, nil},
		"CloudWatch":         {parameters{"Metrics": "cloudwatch"}, map[string]string{"*": "cloudwatch:PutMetricData"}},
		"dead-letter queue":  {parameters{"DeadLetterQueueArn": deadARN}, map[string]string{deadARN: "sqs:SendMessage"}},
		"queue target":       {parameters{"Target": otherARN}, map[string]string{otherARN: produce}},
		"function target":    {parameters{"Target": functionARN}, map[string]string{functionARN: "lambda:InvokeFunction"}},
		"secret by ARN":      {parameters{"HttpSecret": secretARN}, map[string]string{secretARN: "secretsmanager:GetSecretValue"}},
		"secret by name":     {parameters{"HttpSecret": "token"}, map[string]string{strings.Replace(secretARN, "AbCdEf", "??????", 1): "secretsmanager:GetSecretValue"}},
		"endpoints":          {parameters{"HttpEndpoints": secretARN}, map[string]string{secretARN: "secretsmanager:GetSecretValue"}},
		"payloads":           {parameters{"S3PayloadBuckets": "one,two"}, map[string]string{"arn:*:s3:::one/*": "s3:GetObject", "arn:*:s3:::two/*": "s3:GetObject", "arn:*:s3:::one": "s3:ListBucket", "arn:*:s3:::two": "s3:ListBucket"}},
		"table by ARN":       {parameters{"LimitTable": tableARN}, map[string]string{tableARN: shareLimit}},
		"table by name":      {parameters{"LimitTable": "arn"}, map[string]string{ownTables + "arn": shareLimit}},
		"new table":          {parameters{"NewLimitTable": "limits"}, map[string]string{"<CreatedLimitTable.Arn>": shareLimit}},
		"routes' tables":     {parameters{"RouteLimitTableArns": tableARN}, map[string]string{tableARN: shareLimit}},
		"API Gateway":        {parameters{"HttpApiArns": apiARN}, map[string]string{apiARN: "execute-api:Invoke"}},
		"function URL":       {parameters{"HttpFunctionUrlArns": functionARN}, map[string]string{functionARN: "lambda:InvokeFunction lambda:InvokeFunctionUrl"}},
		"key, only reading":  {parameters{"KmsKeyArns": keyARN}, map[string]string{keyARN: "kms:Decrypt"}},
		"key, sending too":   {parameters{"KmsKeyArns": keyARN, "Target": otherARN}, map[string]string{keyARN: "kms:Decrypt kms:GenerateDataKey", otherARN: produce}},
		"scale-out":          {parameters{"MaxInvocations": "4"}, map[string]string{"<PollerFunction.Arn>": "lambda:InvokeFunction", "<PollerFunction.Arn>:*": "lambda:InvokeFunction"}},
		"routes":             {parameters{"Queue": "", "Config": "routes.yaml", "RouteQueueArns": queueARN + "," + otherARN}, map[string]string{otherARN: consume}},
		"routes' dead ends":  {parameters{"RouteDeadLetterQueueArns": deadARN}, map[string]string{deadARN: "sqs:SendMessage"}},
		"routes' targets":    {parameters{"RouteTargetQueueArns": otherARN, "RouteTargetFunctionArns": functionARN}, map[string]string{otherARN: produce, functionARN: "lambda:InvokeFunction"}},
		"routes' own secret": {parameters{"RouteSecretArns": secretARN}, map[string]string{secretARN: "secretsmanager:GetSecretValue"}},
	} {
		t.Run(name, func(t *testing.T) {
			overrides := parameters{"Queue": queueARN, "Metrics": "off"}
			maps.Copy(overrides, tc.parameters)
			want := map[string][]string{"<PollerLogs.Arn>": {"logs:CreateLogStream", "logs:PutLogEvents"}, queueARN: strings.Fields(consume)}
			for resource, actions := range tc.want {
				want[resource] = strings.Fields(actions)
			}
			if diff := cmp.Diff(want, newStack(t, overrides).grants()); diff != "" {
				t.Errorf("grants (-want +got):\n%s", diff)
			}
		})
	}
}

func TestTheRoleMayRejectWhatRetryForGivesUp(t *testing.T) {
	for dead, overrides := range map[string]parameters{
		"<NewDeadLetterQueue.Arn>": {},
		deadARN:                    {"Queue": queueARN, "DeadLetterQueueArn": deadARN},
		otherARN:                   {"Queue": queueARN, "Config": "routes.yaml", "RouteQueueArns": queueARN, "RouteDeadLetterQueueArns": otherARN},
	} {
		maps.Copy(overrides, parameters{"RetryFor": "24h", "Target": "print-and-delete", "KmsKeyArns": keyARN})
		s := newStack(t, overrides)
		if grants := s.grants(); s.refusals() != nil || !slices.Contains(grants[dead], "sqs:SendMessage") || !slices.Contains(grants[keyARN], "kms:GenerateDataKey") {
			t.Errorf("%v: the refusals are %q, and the grants %v", overrides, s.refusals(), grants)
		}
	}
}

// The source shows which actions are called; only a run shows on which queue.
func TestARunStaysWithinItsGrantsOnEachQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls []pollertest.Call
		server := pollertest.New(pollertest.Config{Observe: func(c pollertest.Call) { calls = append(calls, c) }})
		dead := server.AddQueue(pollertest.QueueConfig{Name: "dead"})
		source := server.AddQueue(pollertest.QueueConfig{Name: "source", DeadLetter: dead, MaxReceiveCount: 5})
		archive := server.AddQueue(pollertest.QueueConfig{Name: "archive"})
		for _, body := range []string{"move", "reject", "back off"} {
			source.Send(body)
		}
		move, err := target.NewQueue(target.QueueConfig{SQS: server, Queue: archive.ARN(), Source: source.ARN()})
		if err != nil {
			t.Fatal(err)
		}
		handler := func(ctx context.Context, msg poller.Message) error {
			switch msg.Body {
			case "move":
				return move.Handle(ctx, []poller.Message{msg})
			case "reject":
				return poller.Permanent(nil)
			}
			return errors.New("not now")
		}
		p, err := poller.New(poller.Config{SQS: server, Logger: slog.New(slog.DiscardHandler), Routes: []poller.Route{{Queue: source.ARN(), Handler: handler}}})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := p.Run(t.Context()); err != nil || dead.Len() != 1 || archive.Len() != 1 {
			t.Fatalf("the run rejected %d and moved %d, with error %v; want one of each", dead.Len(), archive.Len(), err)
		}

		grants := newStack(t, parameters{"Queue": source.ARN(), "DeadLetterQueueArn": dead.ARN(), "Target": archive.ARN()}).grants()
		arns := map[string]string{"source": source.ARN(), "dead": dead.ARN(), "archive": archive.ARN()}
		for _, call := range calls {
			if action := "sqs:" + strings.TrimSuffix(call.Action, "Batch"); !slices.Contains(grants[arns[call.Queue]], action) {
				t.Errorf("%s on the queue %q is not granted", action, call.Queue)
			}
		}
	})
}

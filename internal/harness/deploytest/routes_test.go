package deploytest

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const (
	ownQueues = "arn:aws:sqs:us-east-1:123456789012:"
	ownTables = "arn:aws:dynamodb:us-east-1:123456789012:table/"
)

// templateOf runs poller template on a routes file that needs no request.
func templateOf(t *testing.T, routes string) []byte {
	t.Helper()
	return fileOf(t, routes, "template.routes.yaml")
}

// fileOf returns the file of that name, which poller template writes under the flags.
func fileOf(t *testing.T, routes, name string, flags ...string) []byte {
	t.Helper()
	dir := t.TempDir()
	for name, data := range map[string][]byte{"template.yaml": readFile(t, "template.yaml"), "routes.yaml": []byte(routes)} {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	needsOf(t) // reads the command's source, so that go test's cache notices a change
	args := append([]string{"run", module + "/cmd/poller", "template", "--config", filepath.Join(dir, "routes.yaml")}, flags...)
	out, err := exec.CommandContext(t.Context(), "go", args...).CombinedOutput()
	if err != nil {
		t.Fatalf("poller template: %v\n%s", err, out)
	}
	made, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return made
}

// wantGrants takes what the role should have beside its log group.
func wantGrants(t *testing.T, s *stack, actions map[string]string) {
	t.Helper()
	want := map[string][]string{"<PollerLogs.Arn>": {"logs:CreateLogStream", "logs:PutLogEvents"}}
	for resource, list := range actions {
		want[resource] = strings.Fields(list)
	}
	if diff := cmp.Diff(want, s.grants()); diff != "" {
		t.Errorf("grants (-want +got):\n%s", diff)
	}
}

func TestThreeRoutesGetTheirRoleAndAlarmsFromTheFileAlone(t *testing.T) {
	template := templateOf(t, string(readFile(t, "examples/routes.yaml")))
	grants := map[string]string{
		ownQueues + "orders.fifo":      consume,
		ownQueues + "thumbnails":       consume,
		ownQueues + "mail-dlq":         consume,
		ownQueues + "orders-dead.fifo": "sqs:SendMessage",
		ownQueues + "thumbnails-dead":  "sqs:SendMessage",
		ownQueues + "mail":             produce,

		"arn:aws:lambda:us-east-1:123456789012:function:resize":                 "lambda:InvokeFunction",
		"arn:aws:secretsmanager:us-east-1:123456789012:secret:shop/hook-??????": "secretsmanager:GetSecretValue",
		"*": "cloudwatch:PutMetricData",
	}
	s := stackOf(t, template, nil)
	wantGrants(t, s, grants)
	if refusals, extra := s.refusals(), slices.Concat(s.created("AWS::SQS::Queue"), s.alarms()); refusals != nil || len(extra) > 0 || s.variables()["POLLER_CONFIG"] != "routes.yaml" {
		t.Errorf("with no parameters: refusals %q, resources %q, variables %v", refusals, extra, s.variables())
	}

	// Parameters add to the role, as they do without the file.
	maps.Copy(grants, map[string]string{keyARN: "kms:Decrypt kms:GenerateDataKey", otherARN: produce})
	wantGrants(t, stackOf(t, template, parameters{"KmsKeyArns": keyARN}), without(grants, otherARN))
	wantGrants(t, stackOf(t, template, parameters{"RouteTargetQueueArns": otherARN}), without(grants, keyARN))

	ofSQS := []string{
		"ApproximateAgeOfOldestMessage mail-dlq", "ApproximateAgeOfOldestMessage orders.fifo", "ApproximateAgeOfOldestMessage thumbnails",
		"ApproximateNumberOfMessagesVisible orders-dead.fifo", "ApproximateNumberOfMessagesVisible thumbnails-dead",
		"Errors <PollerFunction>", "Invocations <PollerFunction>",
	}
	ofPoller := []string{
		"MessagesFailed mail-dlq", "MessagesFailed orders.fifo", "MessagesFailed thumbnails",
		"TargetUnavailable mail-dlq", "TargetUnavailable orders.fifo", "TargetUnavailable thumbnails",
	}
	for metrics, want := range map[string][]string{"cloudwatch": slices.Concat(ofSQS, ofPoller), "emf": slices.Concat(ofSQS, ofPoller), "off": ofSQS} {
		if diff := cmp.Diff(want, stackOf(t, template, parameters{"Alarms": "true", "Metrics": metrics}).alarms()); diff != "" {
			t.Errorf("alarms with Metrics=%s (-want +got):\n%s", metrics, diff)
		}
	}

	const topic = "arn:aws:sns:us-east-1:123456789012:pager"
	s = stackOf(t, template, parameters{"Alarms": "true", "AlarmTopicArn": topic})
	for _, name := range s.created("AWS::CloudWatch::Alarm") {
		a := properties[alarm](s, name)
		if !slices.Equal(a.Actions, []string{topic}) {
			t.Errorf("%s notifies %q", name, a.Actions)
		}
		// The nightly route rests for 20 hours, in which its messages grow old by design.
		if rests := a.String() == "ApproximateAgeOfOldestMessage mail-dlq"; rests != (a.Period*int(a.Periods) > 20*3600) {
			t.Errorf("%s looks at %d periods of %d s", name, a.Periods, a.Period)
		}
	}
}

func without(grants map[string]string, resource string) map[string]string {
	grants = maps.Clone(grants)
	delete(grants, resource)
	return grants
}

func TestATokenAndASigningKeyEarnTheirSecrets(t *testing.T) {
	template := templateOf(t, `
defaults: {dead-letter-queue: none, target: "https://example.com/orders/{body.id}"}
routes:
  - {queue: a, http-secret: client, http-oauth-token-url: "https://example.com/token", http-oauth-client-id: shop, http-oauth-client-secret: "{secret:key}"}
  - {queue: b, http-secret: signer, http-signing-key: "{secret:key}"}
`)
	const secrets = "arn:aws:secretsmanager:us-east-1:123456789012:secret:"
	wantGrants(t, stackOf(t, template, parameters{"Metrics": "off"}), map[string]string{
		ownQueues + "a": consume, ownQueues + "b": consume,
		secrets + "client-??????": "secretsmanager:GetSecretValue", secrets + "signer-??????": "secretsmanager:GetSecretValue",
	})
}

func TestATableOfEndpointsEarnsItsSecrets(t *testing.T) {
	template := templateOf(t, `
defaults: {dead-letter-queue: none, key: "{body.tenant}"}
routes:
  - {queue: a, http-endpoints: "`+secretARN+`", http-secret: keys}
  - {queue: b, http-endpoints: /opt/endpoints.yaml}
`)
	wantGrants(t, stackOf(t, template, parameters{"Metrics": "off"}), map[string]string{
		ownQueues + "a": consume, ownQueues + "b": consume, secretARN: "secretsmanager:GetSecretValue",
		"arn:aws:secretsmanager:us-east-1:123456789012:secret:keys-??????": "secretsmanager:GetSecretValue",
	})
}

func TestRoutesEarnTheirLimitTables(t *testing.T) {
	template := templateOf(t, `
defaults: {dead-letter-queue: none, target: print-and-delete}
routes:
  - {queue: a, rate-limit: 10/s, limit-table: limits}
  - {queue: b, rate-limit: 10/s, limit-table: "`+tableARN+`"}
  - {queue: c}
`)
	wantGrants(t, stackOf(t, template, parameters{"Metrics": "off"}), map[string]string{
		ownQueues + "a": consume, ownQueues + "b": consume, ownQueues + "c": consume, ownTables + "limits": shareLimit, tableARN: shareLimit,
	})
	// Route c has no rate limit, so a created table must not become its default.
	s := stackOf(t, template, parameters{"NewLimitTable": "limits"})
	if table := s.variables()["POLLER_LIMIT_TABLE"]; table != "" || s.refusals() != nil || !s.exists("CreatedLimitTable") {
		t.Errorf("the default table is %q, the refusals %q, and the tables %q", table, s.refusals(), s.created("AWS::DynamoDB::Table"))
	}
}

func TestARouteEarnsOnlyWhatItsTargetUses(t *testing.T) {
	template := templateOf(t, `
defaults: {dead-letter-queue: none, http-secret: unused, http-headers: {X-Key: "{secret}"}}
routes:
  - {queue: "`+otherARN+`", dead-letter-queue: archive-dead, s3-payload-buckets: unread, target: "https://sqs.us-west-2.amazonaws.com/210987654321/far"}
  - {queue: a-b, target: "https://a1b2c3.execute-api.eu-west-1.amazonaws.com/prod/orders?x=1", http-method: put, http-sigv4: execute-api, http-secret: "`+secretARN+`"}
  - {queue: a_b, target: "https://abc.lambda-url.us-east-1.on.aws/", http-sigv4: lambda, http-secret: "`+secretARN+`"}
  - {queue: "no", target: print-and-delete}
  - {queue: "no", name: again, target: print-and-delete, s3-payload-buckets: [payloads]}
`)
	s := stackOf(t, template, parameters{"Metrics": "off", "Alarms": "true"})
	wantGrants(t, s, map[string]string{
		otherARN: consume, otherARN + "-dead": "sqs:SendMessage", "arn:aws:sqs:us-west-2:210987654321:far": produce,
		ownQueues + "a-b": consume, ownQueues + "a_b": consume, ownQueues + "no": consume,
		secretARN:               "secretsmanager:GetSecretValue",
		"arn:aws:s3:::payloads": "s3:ListBucket", "arn:aws:s3:::payloads/*": "s3:GetObject",
		"arn:aws:execute-api:eu-west-1:*:a1b2c3/prod/PUT/orders":          "execute-api:Invoke",
		"arn:aws:execute-api:eu-west-1:*:a1b2c3/$default/PUT/prod/orders": "execute-api:Invoke",
	})
	if got := s.refusals(); len(got) != 1 || !strings.Contains(got[0], "needs HttpFunctionUrlArns") {
		t.Errorf("refusals = %q, want one for the function URL", got)
	}
	ages := slices.DeleteFunc(s.alarms(), func(a string) bool { return !strings.HasPrefix(a, "ApproximateAge") })
	if len(ages) != 4 {
		t.Errorf("got %q, want one alarm for each of the four queues", ages)
	}
}

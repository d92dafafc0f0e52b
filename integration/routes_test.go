//go:build integration

package integration

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/google/go-cmp/cmp"
)

// withRoutes puts a routes file beside the clone's template.yaml, until the test ends.
func withRoutes(t *testing.T, routes string) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(clone, "routes.yaml"), []byte(routes), 0o600))
	t.Cleanup(func() {
		os.Remove(filepath.Join(clone, "routes.yaml"))
		os.Remove(filepath.Join(clone, "template.routes.yaml"))
	})
}

func TestSAMDeploysThreeRoutesFromTheFileAlone(t *testing.T) {
	data, err := os.ReadFile(filepath.Join(clone, "examples/routes.yaml"))
	must(t, err)
	withRoutes(t, string(data))
	mustRun(t, command(t.Context(), clone, "go", "run", "./cmd/poller", "template", "--config", "routes.yaml"))
	mustRun(t, sam(t, "validate", "--lint", "--template", "template.routes.yaml"))
	mustRun(t, sam(t, "build", "--template", "template.routes.yaml", "--parameter-overrides", "Architecture="+hostArchitecture))
	if out := mustRun(t, sam(t, "deploy", "--stack-name", "routes", "--no-execute-changeset", "--parameter-overrides", "Alarms=true")); !strings.Contains(out, "Changeset created successfully") {
		t.Errorf("sam deploy said:\n%s", out)
	}

	outputs := deployStandIn(t, "template.routes.yaml", "routes-stand-in")
	_, role, _ := strings.Cut(outputs["RoleArn"], "/")
	const own = "arn:aws:sqs:us-east-1:000000000000:" // LocalStack's account
	want := []string{
		"lambda:InvokeFunction arn:aws:lambda:us-east-1:123456789012:function:resize",
		"secretsmanager:GetSecretValue arn:aws:secretsmanager:us-east-1:000000000000:secret:shop/hook-??????",
		"sqs:ReceiveMessage " + own + "mail-dlq", "sqs:ReceiveMessage " + own + "orders.fifo", "sqs:ReceiveMessage " + own + "thumbnails",
		"sqs:SendMessage " + own + "orders-dead.fifo", "sqs:SendMessage " + own + "thumbnails-dead", "sqs:SendMessage arn:aws:sqs:us-east-1:123456789012:mail",
	}
	grants := slices.DeleteFunc(strings.Split(mustRun(t, samPython(t, "grants.py", role)), "\n"), func(grant string) bool {
		action, _, _ := strings.Cut(grant, " ")
		return !slices.ContainsFunc(want, func(w string) bool { return strings.HasPrefix(w, action+" ") })
	})
	if diff := cmp.Diff(want, grants); diff != "" {
		t.Errorf("the role that LocalStack made (-want +got):\n%s", diff)
	}

	alarms, err := cloudwatch.NewFromConfig(awsConfig()).DescribeAlarms(t.Context(), &cloudwatch.DescribeAlarmsInput{AlarmNamePrefix: new("routes-stand-in")})
	must(t, err)
	watched := map[string]int{}
	for _, alarm := range alarms.MetricAlarms {
		if *alarm.Dimensions[0].Name == "QueueName" {
			watched[*alarm.Dimensions[0].Value]++
		}
	}
	if diff := cmp.Diff(map[string]int{"orders.fifo": 3, "thumbnails": 3, "mail-dlq": 3, "orders-dead.fifo": 1, "thumbnails-dead": 1}, watched); diff != "" {
		t.Errorf("alarms on each queue (-want +got):\n%s", diff)
	}

	withRoutes(t, strings.Replace(string(data), "queue: thumbnails\n", "queue: pictures\n", 1))
	if _, err := output(sam(t, "build", "--template", "template.routes.yaml")); err == nil || !strings.Contains(err.Error(), "template.routes.yaml is stale") {
		t.Errorf("sam build after a queue changed: %v, want it to say that the template is stale", err)
	}
}

func TestSAMRefusesToBuildABrokenRoutesFile(t *testing.T) {
	withRoutes(t, "routes:\n- queue: orders\n  target: print-and-delete\n  rate-limit: fast\n")
	if _, err := output(sam(t, "build", "--build-dir", t.TempDir())); err == nil || !strings.Contains(err.Error(), "routes.yaml:4: rate-limit") {
		t.Errorf("sam build: %v, want it to name the line", err)
	}
}

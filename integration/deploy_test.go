//go:build integration

package integration

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// everyOption turns on each resource that the defaults leave out.
var everyOption = []string{"Alarms=true", "Dashboard=true", "MaxInvocations=2"}

func TestSAMDeployUploadsTransformsAndMakesAChangeSet(t *testing.T) {
	mustRun(t, sam(t, "build"))
	args := []string{"deploy", "--no-execute-changeset", "--parameter-overrides", "Target=print-and-delete"}
	out := mustRun(t, sam(t, slices.Concat(args, everyOption)...), "COLUMNS=200")
	// The rule, the permission and the limit on retries exist only after the transform.
	for _, want := range []string{
		"Changeset created successfully", "AWS::Lambda::Function", "AWS::Events::Rule", "AWS::Lambda::Permission",
		"AWS::Lambda::EventInvo", "AWS::IAM::Role", "AWS::IAM::Policy", "AWS::Logs::LogGroup", "AWS::SQS::Queue", "AWS::CloudWatch::Alarm",
	} {
		if !strings.Contains(out, want) {
			t.Errorf("sam deploy did not say %q:\n%s", want, out)
		}
	}
}

// deployStandIn creates the whole stack, but with a queue for its function.
func deployStandIn(t *testing.T, source, stack string, parameters ...string) (outputs map[string]string) {
	t.Helper()
	template := filepath.Join(clone, "stand-in.json")
	must(t, os.WriteFile(template, []byte(mustRun(t, samPython(t, "stand_in.py", source, stack+"-ticks"))), 0o600))
	defer os.Remove(template)
	args := []string{"deploy", "--template", template, "--stack-name", stack, "--no-confirm-changeset", "--parameter-overrides"}
	mustRun(t, sam(t, slices.Concat(args, parameters, everyOption)...))

	var listed []struct{ OutputKey, OutputValue string }
	must(t, json.Unmarshal([]byte(mustRun(t, sam(t, "list", "stack-outputs", "--stack-name", stack, "--output", "json"))), &listed))
	outputs = map[string]string{}
	for _, o := range listed {
		outputs[o.OutputKey] = o.OutputValue
	}
	return outputs
}

func TestTheScheduleFiresAndItsEventRunsAGoHandlerOnTheCreatedQueue(t *testing.T) {
	outputs := deployStandIn(t, "template.yaml", "stand-in", "Program="+example, "NewQueueType=fifo")
	q, dead := openQueue(t, outputs["QueueUrl"]), openQueue(t, outputs["DeadLetterQueueUrl"])
	q.send(2, append(orders(6), "not an order")...)
	c := deployed(t, example, "Queue="+q.arn, "HandlerConfig=Leeds")

	tick := *openQueue(t, outputs["FunctionName"]).take(1)[0].Body
	if !strings.Contains(tick, "Scheduled Event") {
		t.Errorf("the rule sent %s, want a scheduled event", tick)
	}
	f := c.start(t, localStack, nil)
	if r := f.invoke(tick)[0]; r.Succeeded != 6 || r.Rejected != 1 || r.Deleted != 7 {
		t.Errorf("report = %+v, want 6 handled and 1 rejected", r)
	}
	if got := strings.Count(f.log(), "ships from Leeds"); got != 6 {
		t.Errorf("the handler printed %d labels with its own variable, want 6", got)
	}
	q.wantDepth(0)
	if got := *dead.take(1)[0].Body; got != "not an order" {
		t.Errorf("the dead-letter queue holds %q", got)
	}
}

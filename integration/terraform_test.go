//go:build integration

package integration

import (
	"encoding/json"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/google/go-cmp/cmp"
)

// onMoto has an endpoint for each service that the module uses. AWS_ENDPOINT_URL would catch any other.
const onMoto = `provider "aws" {
  region                  = "us-east-1"
  skip_metadata_api_check = true
  endpoints {
    cloudwatch = %[1]q
    dynamodb   = %[1]q
    events     = %[1]q
    iam        = %[1]q
    lambda     = %[1]q
    logs       = %[1]q
    sts        = %[1]q
  }
}
`

// A workspace is a directory of Terraform, whose provider knows only our moto.
type workspace struct {
	t         *testing.T
	dir, moto string
}

func newWorkspace(t *testing.T) workspace {
	t.Helper()
	address := freeAddress()
	host, port, _ := net.SplitHostPort(address)
	moto, err := startServer(address, scratch, nil, filepath.Join(tools, "bin/moto_server"), "-H", host, "-p", port)
	must(t, err)
	t.Cleanup(moto.stop)
	w := workspace{t, t.TempDir(), "http://" + address}
	writeText(t, w.dir, "moto_override.tf", fmt.Sprintf(onMoto, w.moto))
	// conda-forge files the provider under Terraform's registry, and OpenTofu looks under its own.
	mustRun(t, command(t.Context(), w.dir, "sh", "-c", `mkdir plugins && cp -Rs "$0" plugins/registry.opentofu.org`, filepath.Join(tools, "tofu/plugins/registry.terraform.io")))
	writeText(t, w.dir, "empty.tfrc", "")
	return w
}

func (w workspace) tofu(args ...string) string {
	w.t.Helper()
	return mustRun(w.t, command(w.t.Context(), w.dir, filepath.Join(tools, "bin/tofu"), args...),
		"AWS_ENDPOINT_URL="+w.moto, "TF_CLI_CONFIG_FILE=empty.tfrc", "TF_PLUGIN_CACHE_DIR=", "TF_INPUT=0", "TF_CLI_ARGS=-no-color", "PATH="+w.dir)
}

// planned counts, by type, what these variables would create or change.
func (w workspace) planned(variables ...string) map[string]int {
	w.t.Helper()
	args := []string{"plan", "-json"}
	for _, variable := range variables {
		args = append(args, "-var", variable)
	}
	counts := map[string]int{}
	for line := range strings.Lines(w.tofu(args...)) {
		var event struct {
			Type   string
			Change struct {
				Resource struct {
					Type string `json:"resource_type"`
				}
			}
		}
		must(w.t, json.Unmarshal([]byte(line), &event))
		if event.Type == "planned_change" {
			counts[event.Change.Resource.Type]++
		}
	}
	return counts
}

func TestTerraformFromTheArchiveAppliesAndItsFunctionDrains(t *testing.T) {
	// Terraform would fill in, or normalise, each of these words.
	const text = "${var.name} $${a} %{if} e\u0301"
	first, second, third, moved := newQueue(t, "tf-orders.fifo"), newQueue(t, "tf-notes"), newQueue(t, "tf-mail"), newQueue(t, "tf-moved")
	hook, w := newWebHook(t), newWorkspace(t)
	writeText(t, w.dir, "routes.yaml", fmt.Sprintf(`routes:
  - {queue: tf-orders.fifo, dead-letter-queue: tf-dead.fifo, target: %q, rate-limit: 100/s, limit-table: limits}
  - {queue: tf-notes, target: print-and-delete, filter: '{"body": {"note": ["%s"]}}', unmatched: delete}
  - {queue: tf-mail, target: %q}
`, hook.url, text, moved.arn))
	unpack(t).poller(w.dir, "template", "--format", "terraform", "--config", "routes.yaml")
	must(t, copyFile(filepath.Join(w.dir, hostZip), release(t, hostZip)))
	// moto does not speak the provider's protocol for CloudWatch, so alarms are only planned.
	writeText(t, w.dir, "terraform.tfvars", fmt.Sprintf("architecture    = %q\nmax_invocations = 2\n", hostArchitecture))

	w.tofu("fmt", "-check", "-diff")
	w.tofu("init", "-plugin-dir=plugins")
	if out := w.tofu("validate"); strings.Contains(out, "Warning") {
		t.Error(out)
	}
	w.tofu("apply", "-auto-approve")
	w.tofu("plan", "-detailed-exitcode") // fails unless it is empty
	if diff := cmp.Diff(map[string]int{
		"aws_cloudwatch_metric_alarm": 12, "aws_cloudwatch_dashboard": 1, "aws_iam_role_policy_attachment": 1, "aws_iam_role_policy": 1, "aws_lambda_function": 1,
	}, w.planned("alarms=true", "alarm_topic_arn=arn:aws:sns:us-east-1:123456789012:pager", "dashboard=true", "reserved_concurrency=2",
		`subnet_ids=["subnet-1"]`, `security_group_ids=["sg-1"]`, `extra_policy_arns=["arn:aws:iam::123456789012:policy/more"]`,
	)); diff != "" {
		t.Errorf("the plan with every option (-want +got):\n%s", diff)
	}

	cfg := awsConfig()
	cfg.BaseEndpoint = &w.moto
	made, err := lambda.NewFromConfig(cfg).GetFunction(t.Context(), &lambda.GetFunctionInput{FunctionName: new("poller")})
	must(t, err)
	note := `{"note": "` + text + `"}`
	first.send(3, orders(12)...)
	second.send(0, note, `{"note": "poller"}`)
	third.send(0, orders(5)...)
	f := container{CodeDir: unzip(t, filepath.Join(w.dir, hostZip)), Variables: made.Configuration.Environment.Variables}.
		start(t, localStack, variables{"AWS_ENDPOINT_URL_DYNAMODB": w.moto}) // for the table that Terraform made
	reports := f.invoke(event(t, "schedule.json"))
	wantDrained(t, reports[0], 12)
	wantInGroupOrder(t, hook.take(), 12, 3)
	if got := f.printed(); !slices.Equal(got, []string{note}) {
		t.Errorf("the filter let through %q, want %q", got, note)
	}
	for _, q := range []queue{first, second, third} {
		q.wantDepth(0)
	}
	moved.wantDepth(5)
}

package deploytest

import (
	"regexp"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	ctyfunction "github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"go.yaml.in/yaml/v3"
)

// A tfModule is Terraform under some parameters, evaluated by Terraform's own HCL library.
type tfModule struct {
	t      *testing.T
	blocks hclsyntax.Blocks
	scope  *hcl.EvalContext
}

// What the other resources stand for, as in a stack.
const tfResources = `{
	aws_lambda_function      = {poller = {function_name = "<PollerFunction>", arn = "<PollerFunction.Arn>"}}
	aws_cloudwatch_log_group = {poller = {arn = "<PollerLogs>"}}
	path                     = {module = "."}
	data = {
		aws_partition       = {current = {partition = "aws"}}
		aws_region          = {current = {region = "us-east-1"}}
		aws_caller_identity = {current = {account_id = "123456789012"}}
	}
}`

func snake(name string) string {
	return strings.ToLower(regexp.MustCompile(`\B[A-Z]`).ReplaceAllString(name, "_$0"))
}

func moduleOf(t *testing.T, source []byte, overrides parameters) tfModule {
	t.Helper()
	file, problems := hclsyntax.ParseConfig(source, "poller.routes.tf", hcl.InitialPos)
	if problems.HasErrors() {
		t.Fatal(problems)
	}
	m := tfModule{t, file.Body.(*hclsyntax.Body).Blocks, &hcl.EvalContext{Functions: map[string]ctyfunction.Function{
		"can": tryfunc.CanFunc, "coalesce": stdlib.CoalesceFunc, "contains": stdlib.ContainsFunc, "join": stdlib.JoinFunc,
		"jsonencode": stdlib.JSONEncodeFunc, "length": stdlib.LengthFunc, "regex": stdlib.RegexFunc,
	}}}
	resources, _ := hclsyntax.ParseExpression([]byte(tfResources), "", hcl.InitialPos)
	m.scope.Variables = m.eval(resources).AsValueMap()

	variables, locals := map[string]cty.Value{}, map[string]cty.Value{}
	for _, v := range within(m.blocks, "variable") {
		variables[v.Labels[0]] = m.get(v, "default")
	}
	for name, value := range overrides {
		fallback, ok := variables[snake(name)]
		if !ok {
			t.Fatalf("no variable for %s", name)
		}
		if variables[snake(name)], _ = convert.Convert(cty.StringVal(value), fallback.Type()); fallback.CanIterateElements() {
			variables[snake(name)], _ = stdlib.Split(cty.StringVal(","), cty.StringVal(value))
		}
	}
	m.scope.Variables["var"] = cty.ObjectVal(variables)
	block := within(m.blocks, "locals")[0]
	for _, name := range []string{"routes", "partition", "region", "account", "statements"} {
		locals[name] = m.get(block, name)
		m.scope.Variables["local"] = cty.ObjectVal(locals)
	}
	return m
}

// within follows the kinds of block down from blocks.
func within(blocks hclsyntax.Blocks, kinds ...string) (found hclsyntax.Blocks) {
	for _, b := range blocks {
		if b.Type == kinds[0] && len(kinds) == 1 {
			found = append(found, b)
		} else if b.Type == kinds[0] {
			found = append(found, within(b.Body.Blocks, kinds[1:]...)...)
		}
	}
	return found
}

func (m tfModule) eval(e hcl.Expression) cty.Value {
	m.t.Helper()
	value, problems := e.Value(m.scope)
	if problems.HasErrors() {
		m.t.Fatal(problems)
	}
	return value
}

func (m tfModule) get(b *hclsyntax.Block, name string) cty.Value {
	m.t.Helper()
	attribute, ok := b.Body.Attributes[name]
	if !ok {
		m.t.Fatalf("%s %q has no %s", b.Type, b.Labels, name)
	}
	return m.eval(attribute.Expr)
}

// created lists the resources of a type whose count is not zero.
func (m tfModule) created(resourceType string) (found hclsyntax.Blocks) {
	for _, r := range within(m.blocks, "resource") {
		if r.Labels[0] == resourceType && (r.Body.Attributes["count"] == nil || !m.get(r, "count").RawEquals(cty.Zero)) {
			found = append(found, r)
		}
	}
	return found
}

// refusals describes each check that the variables fail.
func (m tfModule) refusals() (broken []string) {
	for _, check := range append(within(m.blocks, "variable", "validation"), within(m.blocks, "resource", "lifecycle", "precondition")...) {
		if m.get(check, "condition").False() {
			broken = append(broken, m.get(check, "error_message").AsString())
		}
	}
	return broken
}

// node gives an attribute the form that a stack's values have.
func (m tfModule) node(b *hclsyntax.Block, name string) *yaml.Node {
	m.t.Helper()
	data, err := ctyjson.SimpleJSONValue{Value: m.get(b, name)}.MarshalJSON()
	if err != nil {
		m.t.Fatal(err)
	}
	return parseJSON(m.t, string(data))
}

func parseJSON(t *testing.T, data string) *yaml.Node {
	t.Helper()
	var doc yaml.Node
	if err := yaml.Unmarshal([]byte(data), &doc); err != nil {
		t.Fatal(err)
	}
	return doc.Content[0]
}

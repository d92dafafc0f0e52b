package stack

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A translator turns the template's expressions into Terraform's. A parameter
// that has no variable keeps its default, and what only that decides is left out.
type translator struct {
	*template
	types map[string]string // of the parameters that have a variable
}

const listType = "list(string)"

var substitution = regexp.MustCompile(`\$\{[^}]+\}`)

// references are the template's names for what main.tf.in declares.
var references = map[string]string{
	"AWS::NoValue":       "null",
	"AWS::Partition":     "local.partition",
	"AWS::Region":        "local.region",
	"AWS::AccountId":     "local.account",
	"PollerFunction":     "aws_lambda_function.poller.function_name",
	"PollerFunction.Arn": "aws_lambda_function.poller.arn",
	// CloudFormation's ends in :*, which takes in the group's streams.
	"PollerLogs.Arn": `"${aws_cloudwatch_log_group.poller.arn}:*"`,
}

func (t translator) cannot(n *yaml.Node) string {
	t.err = cmp.Or(t.err, fmt.Errorf("template.yaml:%d: cannot write %s %s as Terraform", n.Line, n.Tag, n.Value))
	return "null"
}

func (t translator) reference(name string) string {
	if t.types[name] != "" {
		return "var." + Variable(name)
	}
	if code, ok := references[name]; ok {
		return code
	}
	return quote(escape(t.at("Parameters", name, "Default").Value))
}

func (t translator) value(n *yaml.Node) string {
	args := n.Content
	switch n.Tag {
	case "!!int", "!!bool":
		return n.Value
	case "!!str":
		return quote(escape(n.Value))
	case "!Ref", "!GetAtt":
		return t.reference(n.Value)
	case "!Sub":
		return quote(substitution.ReplaceAllStringFunc(n.Value, func(name string) string {
			return "${" + t.reference(strings.Trim(name, "${}")) + "}"
		}))
	case "!Split":
		if t.types[args[1].Value] == listType {
			return t.value(args[1])
		}
	case "!If":
		return t.choice(t.condition(args[0].Value), args[1], args[2])
	case "!!seq":
		var items []string
		for _, item := range args {
			if code := t.value(item); code != "null" {
				items = append(items, code)
			}
		}
		return list(items)
	case "!!map":
		var body strings.Builder
		for key, value := range pairs(n) {
			body.WriteString(attribute(key, t.value(value)))
		}
		return "{\n" + body.String() + "}"
	}
	return t.cannot(n)
}

func (t translator) choice(test string, yes, no *yaml.Node) string {
	switch test {
	case "true":
		return t.value(yes)
	case "false":
		return t.value(no)
	}
	return test + " ? " + t.value(yes) + " : " + t.value(no)
}

func (t translator) condition(name string) string { return t.test(t.at("Conditions", name), true) }

// test is true where the condition n gives want. If no variable bears on that,
// it is "true" or "false".
func (t translator) test(n *yaml.Node, want bool) string {
	args := n.Content
	switch n.Tag {
	case "!Condition":
		return t.test(t.at("Conditions", n.Value), want)
	case "!Not":
		return t.test(args[0], !want)
	case "!And", "!Or":
		var tests []string
		for _, arg := range args {
			tests = append(tests, t.test(arg, want))
		}
		return combine(tests, (n.Tag == "!And") == want)
	case "!Equals":
		return t.equals(args[0], args[1].Value, want)
	}
	operands := t.under(n, "Fn::Contains").Content
	if len(operands) != 2 {
		return t.cannot(n)
	}
	var tests []string
	for _, item := range operands[0].Content {
		tests = append(tests, t.equals(operands[1], item.Value, want))
	}
	return combine(tests, !want)
}

// combine is true if all the tests are, or else if any is.
func combine(tests []string, all bool) string {
	neutral, decisive := strconv.FormatBool(all), strconv.FormatBool(!all)
	if slices.Contains(tests, decisive) {
		return decisive
	}
	tests = slices.DeleteFunc(tests, func(test string) bool { return test == neutral })
	operator, other := " || ", " && "
	if all {
		operator, other = other, operator
	}
	for i, test := range tests {
		if len(tests) > 1 && strings.Contains(test, other) {
			tests[i] = "(" + test + ")"
		}
	}
	return cmp.Or(strings.Join(tests, operator), neutral)
}

func (t translator) equals(n *yaml.Node, text string, want bool) string {
	operator := " != "
	if want {
		operator = " == "
	}
	switch kind := t.types[n.Value]; {
	case kind == "":
		return strconv.FormatBool(slices.Equal(t.constant(n), []string{text}) == want)
	case kind == listType && text == "":
		return "length(" + t.value(n) + ")" + operator + "0"
	case kind == "bool" && (text == "true") == want:
		return t.value(n)
	default:
		return t.value(n) + operator + literal(kind, text)
	}
}

// literal writes a parameter's text as a value of that type.
func literal(kind, text string) string {
	switch kind {
	case "number", "bool":
		return text
	case listType:
		return "[]" // every list is blank by default
	}
	return quote(escape(text))
}

// constant evaluates n, which no variable may bear on. Text is a list of one.
func (t translator) constant(n *yaml.Node) (items []string) {
	args := n.Content
	switch {
	case n.Tag == "!!str":
		return []string{n.Value}
	case n.Tag == "!Ref" && t.types[n.Value] == "":
		return []string{t.at("Parameters", n.Value, "Default").Value}
	case n.Tag == "!Join":
		return []string{strings.Join(t.constant(args[1]), args[0].Value)}
	case n.Tag == "!Split":
		return strings.Split(t.constant(args[1])[0], args[0].Value)
	case n.Tag == "!Select":
		items = t.constant(args[1])
		if i, err := strconv.Atoi(args[0].Value); err == nil && i < len(items) {
			return items[i : i+1]
		}
	case n.Tag == "!!seq":
		for _, item := range args {
			items = append(items, t.constant(item)...)
		}
		return items
	}
	return []string{t.cannot(n)}
}

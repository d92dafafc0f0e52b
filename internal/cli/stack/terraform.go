package stack

import (
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/poller/poller/internal/settings"
)

// skeleton has the shape of each resource. @(NAME) stands for a part that is
// written here, and @(Resource.Key...) for that property in the template.
//
//go:embed main.tf.in
var skeleton string

// stackParameters become variables, as the settings of a whole run do. The
// others describe a route, which is the file's job, or are for sam build.
var stackParameters = []string{
	"ScheduleMinutes", "ScheduleState", "Timeout", "Architecture", "MemorySize", "ReservedConcurrency",
	"ExtraPolicyArns", "KmsKeyArns", "SubnetIds", "SecurityGroupIds", "HttpApiArns", "HttpFunctionUrlArns",
	"LogRetentionDays", "Alarms", "AlarmTopicArn", "AlarmOldestMessageSeconds", "Dashboard",
}

// Terraform returns, under mark, a module that makes what the SAM template would.
func (s Stack) Terraform(mark string) ([]byte, error) {
	edited, err := s.edit()
	if err != nil {
		return nil, err
	}
	t := translator{edited, map[string]string{}}
	t.chooseVariables()
	environment := t.environment()
	t.checkRoom(s.Inline)
	parts := map[string]string{
		"variables":   t.declarations(),
		"routes":      quote(escape(s.Inline)),
		"environment": environment,
		"rules":       t.preconditions(),
		"statements":  t.value(t.statements()),
		"tables":      list(limitTables(s.Routes)),
		"alarms":      t.alarms(),
	}
	module := regexp.MustCompile(`@\([\w.]+\)`).ReplaceAllStringFunc(skeleton, func(slot string) string {
		name := strings.Trim(slot, "@()")
		path := strings.Split(name, ".")
		switch {
		case len(path) == 1:
			return strings.TrimSpace(parts[name])
		case path[0] == "Conditions":
			return t.condition(path[1])
		}
		return t.value(t.under(t.at("Resources", path[0], "Properties"), path[1:]...))
	})
	if t.err != nil {
		return nil, t.err
	}
	return fmt.Appendf(nil, "# Made by poller template, from %q. Edit that, not this.\n%s\n%s", s.Config, mark, layOut(module)), nil
}

func (t translator) chooseVariables() {
	names := slices.Clone(stackParameters)
	for _, s := range settings.All() {
		if s.Section == settings.WholeRun && !s.OwnTemplate && !s.ServeOnly {
			names = append(names, t.under(t.variables(), s.Name).Value)
		}
	}
	for _, name := range names {
		fallback := t.at("Parameters", name, "Default").Value
		_, notNumber := strconv.Atoi(fallback)
		switch {
		case notNumber == nil:
			t.types[name] = "number"
		case fallback == "false":
			t.types[name] = "bool"
		case strings.HasSuffix(name, "Arns"), strings.HasSuffix(name, "Ids"):
			t.types[name] = listType
		default:
			t.types[name] = "string"
		}
	}
}

// reword gives the parameters in a sentence the names of their variables.
func (t translator) reword(sentence string) string {
	return quote(escape(regexp.MustCompile(`\w+`).ReplaceAllStringFunc(sentence, func(word string) string {
		if t.types[word] != "" {
			return Variable(word)
		}
		return word
	})))
}

func (t translator) declarations() string {
	var out strings.Builder
	for name, parameter := range pairs(t.at("Parameters")) {
		kind := t.types[name]
		if kind == "" {
			continue
		}
		fmt.Fprintf(&out, "variable %q {\ndescription = %s\ntype = %s\ndefault = %s\n",
			Variable(name), t.reword(t.under(parameter, "Description").Value), kind, literal(kind, t.under(parameter, "Default").Value))
		for key, bound := range pairs(parameter) {
			if test, demand := t.constraint(name, key, bound); test != "" {
				fmt.Fprintf(&out, "validation {\ncondition = %s\nerror_message = %s\n}\n", test, quote("Must "+demand+"."))
			}
		}
		out.WriteString("}\n\n")
	}
	return out.String()
}

// constraint is blank if the key of the parameter is none.
func (t translator) constraint(parameter, key string, bound *yaml.Node) (test, demand string) {
	variable, kind := t.reference(parameter), t.types[parameter]
	switch {
	case key == "MinValue":
		return variable + " >= " + bound.Value, "be at least " + bound.Value
	case key == "MaxValue":
		return variable + " <= " + bound.Value, "be at most " + bound.Value
	case key == "AllowedValues" && kind != "bool":
		var values []string
		for _, value := range bound.Content {
			values = append(values, literal(kind, value.Value))
		}
		allowed := strings.Join(values, ", ")
		return "contains([" + allowed + "], " + variable + ")", "be one of " + allowed
	case key == "AllowedPattern":
		if kind == listType {
			variable = `join(",", ` + variable + ")"
		}
		return "can(regex(" + quote("^"+bound.Value+"$") + ", " + variable + "))", "match " + bound.Value
	}
	return "", ""
}

// environment also takes out of the template the variables that can only be blank.
func (t translator) environment() string {
	var out strings.Builder
	for name, value := range pairs(clone(t.variables())) {
		switch code := t.value(value); {
		case name == settings.Config.Name:
			out.WriteString(attribute(name, "local.routes"))
		case code == `""`:
			t.remove(t.variables(), name)
		default:
			out.WriteString(attribute(name, code))
		}
	}
	return out.String()
}

func (t translator) preconditions() string {
	var out strings.Builder
	for _, rule := range pairs(t.at("Rules")) {
		for _, assertion := range t.under(rule, "Assertions").Content {
			if test := t.test(t.under(assertion, "Assert"), true); test != "true" {
				fmt.Fprintf(&out, "precondition {\ncondition = %s\nerror_message = %s\n}\n", test, t.reword(t.under(assertion, "AssertDescription").Value))
			}
		}
	}
	return out.String()
}

// limitTables are those given by name. One with an ARN exists already.
func limitTables(routes []Route) (names []string) {
	for _, r := range routes {
		if r.LimitTable != "" && !strings.HasPrefix(r.LimitTable, "arn:") {
			names = append(names, quote(r.LimitTable))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (t translator) alarms() string {
	var out strings.Builder
	for id, resource := range pairs(t.at("Resources")) {
		if t.under(resource, "Type").Value != "AWS::CloudWatch::Alarm" {
			continue
		}
		if test := t.condition(t.under(resource, "Condition").Value); test != "false" {
			out.WriteString(t.alarm(id, test, t.under(resource, "Properties")))
		}
	}
	return out.String()
}

func (t translator) alarm(id, test string, properties *yaml.Node) string {
	dimension, watched := t.under(properties, "Dimensions", "Name").Value, t.under(properties, "Dimensions", "Value")
	kind, _, _ := strings.Cut(id, "Alarm")
	label, name := Variable(kind), kind
	if dimension == "QueueName" {
		// A label can have no dot, and a.fifo must not meet a_fifo.
		if stem, fifo := strings.CutSuffix(watched.Value, ".fifo"); fifo {
			label += "_fifo_" + stem
		} else {
			label += "_queue_" + stem
		}
		name += "-" + watched.Value
	}
	var out strings.Builder
	fmt.Fprintf(&out, "resource \"aws_cloudwatch_metric_alarm\" %q {\ncount = %s ? 1 : 0\n\nalarm_name = %s\n", label, test, quote("${var.name}-"+name))
	for key, value := range pairs(properties) {
		if key == "Dimensions" {
			out.WriteString(attribute("dimensions", "{ "+dimension+" = "+t.value(watched)+" }"))
		} else {
			out.WriteString(attribute(Variable(key), t.value(value)))
		}
	}
	return out.String() + "}\n\n"
}

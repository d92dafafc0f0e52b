package stack

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/poller/poller/internal/settings"
)

// maxARNBytes is what IAM's 10,240 bytes for a role's policies leave for the routes.
const maxARNBytes = 7000

// A grant is the resources for one statement of template.yaml, which is known by
// its condition and one of its actions.
type grant struct {
	condition, action string
	arns              func(Route) []string
}

var grants = []grant{
	{"HasRouteQueues", "sqs:ReceiveMessage", func(r Route) []string { return queueARN(r.Queue) }},
	{"HasRouteDeadLetters", "sqs:SendMessage", func(r Route) []string { return queueARN(r.deadLetter()) }},
	{"HasRouteTargetQueues", "sqs:SendMessage", func(r Route) []string { return queueARN(r.TargetQueue) }},
	{"HasRouteTargetFunctions", "lambda:InvokeFunction", func(r Route) []string { return strings.Fields(r.TargetFunction) }},
	{"HasRouteSecrets", "secretsmanager:GetSecretValue", func(r Route) []string { return append(secretARN(r.Secret), secretARN(r.Endpoints)...) }},
	{"HasRouteLimitTables", "dynamodb:UpdateItem", func(r Route) []string { return tableARN(r.LimitTable) }},
	{"CallsApis", "execute-api:Invoke", func(r Route) []string { return r.APIs }},
	{"ReadsPayloads", "s3:GetObject", func(r Route) []string { return bucketARNs(r.Buckets, "/*") }},
	{"ReadsPayloads", "s3:ListBucket", func(r Route) []string { return bucketARNs(r.Buckets, "") }},
}

func (t *template) statements() *yaml.Node {
	return t.at("Resources", "PollerRole", "Properties", "Policies", "PolicyDocument", "Statement")
}

func (t *template) addGrants(routes []Route) {
	statements := t.statements()
	size := 0
	for _, g := range grants {
		var arns []string
		for _, r := range routes {
			arns = append(arns, g.arns(r)...)
		}
		if len(arns) == 0 {
			continue
		}
		resources := &yaml.Node{Kind: yaml.SequenceNode, Tag: "!!seq"}
		slices.Sort(arns)
		for _, arn := range slices.Compact(arns) {
			resource := quoted(arn)
			if strings.Contains(arn, "${") {
				resource.Tag = "!Sub"
			}
			resources.Content = append(resources.Content, resource)
			size += len(typical.Replace(arn)) + len(`"",`)
		}
		statement := clone(t.statement(statements, g))
		statement.Style = 0 // a line for each ARN
		t.set(statement, "Resource", resources)
		statements.Content = append(statements.Content, statement)
	}
	if size > maxARNBytes {
		t.err = cmp.Or(t.err, fmt.Errorf("the routes' ARNs take %d bytes, and one role has room for %d; deploy them as two files", size, maxARNBytes))
	}
	if slices.ContainsFunc(routes, func(r Route) bool { return r.DeadLetter.Name != "" || r.TargetQueue.Name != "" }) {
		// For kms:GenerateDataKey. Config is never blank here.
		sends := t.at("Conditions", "SendsMessages")
		sends.Content = append(sends.Content, parse(`!Not [!Equals [!Ref Config, ""]]`))
	}
}

// typical gives the stack's own partition, region and account their usual length.
var typical = strings.NewReplacer("${AWS::Partition}", "aws", "${AWS::Region}", "ap-southeast-2", "${AWS::AccountId}", "123456789012")

// statement finds the one in `!If [condition, statement, ...]`.
func (t *template) statement(statements *yaml.Node, g grant) *yaml.Node {
	for _, item := range statements.Content {
		if item.Tag != "!If" || len(item.Content) < 2 || item.Content[0].Value != g.condition {
			continue
		}
		if actions := t.under(item.Content[1], "Action"); slices.ContainsFunc(actions.Content, func(a *yaml.Node) bool { return a.Value == g.action }) {
			return item.Content[1]
		}
	}
	return t.lacks("statement for " + g.action + " under the condition " + g.condition)
}

func (r Route) deadLetter() settings.QueueRef {
	return settings.QueueRef{Name: r.DeadLetter.Name, Region: r.Queue.Region, Account: r.Queue.Account}
}

// queueARN takes what the queue's name or URL does not say from the stack, as the function will.
func queueARN(q settings.QueueRef) []string {
	if q.Name == "" {
		return nil
	}
	return []string{fmt.Sprintf("arn:${AWS::Partition}:sqs:%s:%s:%s", cmp.Or(q.Region, "${AWS::Region}"), cmp.Or(q.Account, "${AWS::AccountId}"), q.Name)}
}

func secretARN(secret string) []string {
	if secret == "" || strings.HasPrefix(secret, "arn:") {
		return strings.Fields(secret)
	}
	// Secrets Manager ends the ARN of a name with six random characters.
	return []string{"arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:" + secret + "-??????"}
}

func tableARN(table string) []string {
	if table == "" || strings.HasPrefix(table, "arn:") {
		return strings.Fields(table)
	}
	return []string{"arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/" + table}
}

func bucketARNs(buckets []string, suffix string) (arns []string) {
	for _, bucket := range buckets {
		arns = append(arns, "arn:${AWS::Partition}:s3:::"+bucket+suffix)
	}
	return arns
}

var (
	apiHost      = regexp.MustCompile(`^([a-z0-9]+)(?:-vpce-[a-z0-9]+)?\.execute-api\.([a-z0-9-]+)\.amazonaws\.com(?:\.cn)?$`)
	plainSegment = regexp.MustCompile(`^[\w.~-]*$`)
)

// APIMethods returns the ARNs of a request to API Gateway, or nil if the URL does
// not name the API, as that of a custom domain does not. A URL does not show
// whether its path starts with a stage, so there is an ARN for each case.
func APIMethods(method, target string) []string {
	u, err := url.Parse(target)
	if err != nil {
		return nil
	}
	host := apiHost.FindStringSubmatch(strings.ToLower(u.Hostname()))
	if host == nil {
		return nil
	}
	path := strings.Split(strings.TrimPrefix(u.Path, "/"), "/")
	for i, segment := range path {
		if !plainSegment.MatchString(segment) {
			path[i] = "*" // a placeholder, or text that an ARN may spell otherwise
		}
	}
	// An API's id is its own within a region, whichever account has it.
	arn := func(stage string, path []string) string {
		return fmt.Sprintf("arn:${AWS::Partition}:execute-api:%s:*:%s/%s/%s/%s", host[2], host[1], stage, strings.ToUpper(method), strings.Join(path, "/"))
	}
	arns := []string{arn("$default", path)}
	if path[0] != "" {
		arns = append(arns, arn(path[0], path[1:]))
	}
	return arns
}

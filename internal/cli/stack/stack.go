// Package stack makes the SAM template of a routes file: template.yaml, with the
// permissions and alarms that the routes need. CloudFormation cannot read the
// file, and cannot repeat a resource for each route.
//
// The actions and alarms are not spelt out here. They are copies of those that
// template.yaml has for its one queue and for its lists of ARNs. The Terraform
// is a translation of that template, so the two cannot differ in them.
package stack

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/poller/poller/internal/settings"
)

// A Route is what a stack must know of one route. Zero is none.
type Route struct {
	Queue settings.QueueRef
	// DeadLetter may be a name alone: it lies in its queue's region and account.
	DeadLetter settings.QueueRef
	// Pause is how long the route rests each day, outside its active hours.
	Pause time.Duration

	TargetQueue    settings.QueueRef
	TargetFunction string // an ARN
	Secret         string // an ARN or a name
	Endpoints      string // the ARN of the secret that holds them
	// APIs are what signed requests call, from [APIMethods].
	APIs []string
	// Needs is a parameter that must be set, since the file cannot tell an ARN.
	Needs   string
	Buckets []string

	LimitTable string // an ARN or a name
}

// A Stack is the input of a template.
type Stack struct {
	// Base is the text of template.yaml, and Config the routes file's name.
	Base   []byte
	Config string
	Routes []Route
	// Inline, from [Inline], makes the function run the released zip. A SAM
	// template finds that in S3, at Bucket and Key.
	Inline, Bucket, Key string `json:",omitempty"`
}

// Mark identifies the input. A template that was made from it holds the mark,
// so one that does not is stale. A change that needs no other role or alarm, as
// of a rate limit, keeps it.
func (s Stack) Mark() string {
	input, _ := json.Marshal(s) // plain data
	return fmt.Sprintf("# input %x\n", sha256.Sum256(input))
}

// edit returns the base with what the routes need.
func (s Stack) edit() (*template, error) {
	var t template
	if err := yaml.Unmarshal(s.Base, &t.doc); err != nil {
		return nil, fmt.Errorf("template.yaml: %w", err)
	}
	if len(t.doc.Content) == 0 {
		return nil, errors.New("template.yaml is empty")
	}
	t.fixConfig(s.Config)
	t.requireParameters(s.Routes)
	t.addGrants(s.Routes)
	t.addAlarms(s.Routes)
	if s.Inline != "" {
		t.runZip(s.Inline)
	}
	return &t, t.err
}

// Template returns the SAM template's text, under mark.
func (s Stack) Template(mark string) ([]byte, error) {
	t, err := s.edit()
	if err != nil {
		return nil, err
	}
	from := "template.yaml and " + s.Config + ". Edit those"
	if s.Inline != "" {
		from = fmt.Sprintf("%q. Edit that", s.Config)
		t.findZipIn(s.Bucket, s.Key)
		t.checkRoom(s.Inline)
	}
	if t.err != nil {
		return nil, t.err
	}

	out := bytes.NewBufferString("# Made by poller template, from " + from + ", not this.\n" + mark)
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(&t.doc), encoder.Close()); err != nil {
		return nil, err
	}
	return out.Bytes(), nil
}

// fixConfig ties the stack to the file that its role is made for.
func (t *template) fixConfig(config string) {
	t.set(t.at("Parameters"), "Config", parse(fmt.Sprintf(
		`{Type: String, Default: %q, AllowedValues: [%[1]q], ConstraintDescription: %q, Description: The routes file that this template was made from.}`,
		config, "must be "+config+", which this template was made from")))
	t.remove(t.at("Rules"), "ConfigListsItsQueues")
}

// requireParameters refuses a deployment whose signed requests would all be denied.
func (t *template) requireParameters(routes []Route) {
	for _, r := range routes {
		if r.Needs != "" {
			t.set(t.at("Rules"), "RoutesNeed"+r.Needs, parse(fmt.Sprintf(
				`{Assertions: [{AssertDescription: A route that signs its requests needs %s., Assert: !Not [!Equals [!Ref %[1]s, ""]]}]}`, r.Needs)))
		}
	}
}

package stack

import (
	"slices"
	"strings"
	"testing"
)

// The role and the alarms as a whole are evaluated in internal/harness/deploytest.

func TestAPIMethodsFollowFromTheURL(t *testing.T) {
	const host = "https://a1.execute-api.eu-west-1.amazonaws.com"
	for target, want := range map[string][]string{
		host:                            {"$default/PUT/"},
		host + "/prod":                  {"$default/PUT/prod", "prod/PUT/"},
		host + "/prod/o/{body.id}?q=1":  {"$default/PUT/prod/o/*", "prod/PUT/o/*"},
		host + "/prod/$%7BHttpHeaders}": {"$default/PUT/prod/*", "prod/PUT/*"},

		strings.Replace(host, "a1", "A1-vpce-0f", 1): {"$default/PUT/"},
		"https://api.example.com/prod":               nil,
		host + ".example.com/prod":                   nil,
	} {
		got := APIMethods("put", target)
		for i := range got {
			got[i] = strings.TrimPrefix(got[i], "arn:${AWS::Partition}:execute-api:eu-west-1:*:a1/")
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s gave %q, want %q", target, got, want)
		}
	}
}

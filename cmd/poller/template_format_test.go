package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// What the formats make is evaluated in internal/harness/deploytest.

var zipFormats = map[string][]string{
	"poller.queues.tf":   {"template", "--config", "queues.yml", "--format", "terraform"},
	"poller.queues.yaml": {"template", "--config", "queues.yml", "--zip", "s3://releases/v1/poller.zip"},
}

func TestTheZipsFormatsNeedNoCloneAndGoStaleWithAnySetting(t *testing.T) {
	for file, args := range zipFormats {
		t.Chdir(t.TempDir())
		writeText(t, "template.yaml", "Description: another project's")
		writeText(t, "queues.yml", oneRoute)
		check := append([]string{"template", "--check"}, args[1:]...)
		execute(t, nil, check...).expect(t, exitFailure, "", file)
		execute(t, nil, args...).expect(t, 0, "Wrote "+file, "")

		writeText(t, "queues.yml", "\ufeff# saved on Windows\r\n"+strings.ReplaceAll(oneRoute, "\n", "\r\n"))
		execute(t, nil, check...).expect(t, 0, "", "")
		writeText(t, "queues.yml", oneRoute+"  rate-limit: 5/s")
		execute(t, nil, check...).expect(t, exitUsage, "", "run poller "+strings.Join(args, " "))
	}
}

func TestRoutesThatOverflowTheFunctionsVariablesAreRefused(t *testing.T) {
	// What all routes share takes room once.
	routes := func(n int) string {
		text := "defaults: {dead-letter-queue: none, target: 'https://example.com/" + strings.Repeat("x", 500) + "'}\nroutes:\n"
		for i := range n {
			text += fmt.Sprintf("- {queue: q%d, name: %s%[1]d}\n", i, strings.Repeat("n", 70))
		}
		return text
	}
	for file, args := range zipFormats {
		t.Chdir(t.TempDir())
		writeText(t, "queues.yml", routes(40))
		execute(t, nil, args...).expect(t, exitFailure, "", "the function's variables have room for")
		if _, err := os.Stat(file); err == nil {
			t.Errorf("%s was written", file)
		}
		writeText(t, "queues.yml", routes(8))
		execute(t, nil, args...).expect(t, 0, "Wrote", "")
	}
}

func TestTemplateSaysWhatAFormatNeeds(t *testing.T) {
	t.Chdir(t.TempDir())
	writeText(t, "routes.yaml", oneRoute)
	for flags, want := range map[string]string{
		"":                                    "without a clone, give --format terraform or --zip",
		"--format cdk":                        "for CloudFormation or the CDK, give --zip",
		"--zip poller.zip":                    "is not s3://BUCKET/KEY",
		"--zip s3://releases/":                "is not s3://BUCKET/KEY",
		"--zip s3://a/b --format terraform":   "its variable zip",
		"--format terraform --config no.yaml": "no.yaml",
	} {
		execute(t, nil, strings.Fields("template "+flags)...).expect(t, exitUsage, "", want)
	}
	writeText(t, "routes.yaml", "routes: [{queue: a, dead-letter-queue: none, target: 'https://a.lambda-url.us-east-1.on.aws', http-sigv4: lambda}]")
	execute(t, nil, "template", "--format", "terraform").expect(t, 0, "Wrote", "set the variable http_function_url_arns")
}

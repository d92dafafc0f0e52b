package main

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/poller/poller/internal/cli/stack"
)

// A format is what poller template writes. Zero is a template for sam build.
type format struct {
	terraform   bool
	bucket, key string // where a SAM template finds the released zip
}

// packedName is what scripts/build/bootstrap.sh packs with the function.
var packedName = regexp.MustCompile(`^routes[[:print:]]*\.(yaml|yml|json)$`)

func parseFormat(name, zip string) (format, error) {
	terraform := strings.EqualFold(name, "terraform")
	switch {
	case !terraform && !strings.EqualFold(name, "sam"):
		return format{}, usageErrorf("--format: %.40q is neither sam nor terraform; for CloudFormation or the CDK, give --zip", name)
	case zip == "":
		return format{terraform: terraform}, nil
	case terraform:
		return format{}, usageErrorf("--zip is for a SAM template; Terraform takes the zip's path in its variable zip")
	}
	place := regexp.MustCompile(`^s3://([a-z0-9.-]+)/([[:print:]]*[^/])$`).FindStringSubmatch(zip)
	if place == nil {
		return format{}, usageErrorf("--zip: %.80q is not s3://BUCKET/KEY; upload the Lambda zip, and give its URL", zip)
	}
	return format{bucket: place[1], key: place[2]}, nil
}

func (f format) runsZip() bool { return f != format{} }

// packer is what decides which files the function has.
func (f format) packer() string {
	if f.runsZip() {
		return "the zip"
	}
	return "sam build"
}

// fileFor names what is made from the routes file of that name.
func (f format) fileFor(config string) (string, error) {
	stem := strings.TrimSuffix(config, filepath.Ext(config))
	switch {
	case f.terraform:
		return "poller." + stem + ".tf", nil
	case f.runsZip():
		return "poller." + stem + ".yaml", nil
	case !packedName.MatchString(config):
		return "", usageErrorf("--config: must be a file named routes*.yaml, .yml or .json, since sam build packs no other")
	}
	return "template." + strings.TrimSuffix(config, ".yaml") + ".yaml", nil
}

func (f format) write(s stack.Stack, mark string) ([]byte, error) {
	if f.terraform {
		return s.Terraform(mark)
	}
	return s.Template(mark)
}

// flags are what asks for f.
func (f format) flags() string {
	switch {
	case f.terraform:
		return " --format terraform"
	case f.runsZip():
		return " --zip s3://" + f.bucket + "/" + f.key
	}
	return ""
}

func (f format) nextStep(file string) string {
	switch {
	case f.terraform:
		return "terraform init && terraform apply    # in its directory, with poller_lambda_arm64.zip beside it"
	case f.runsZip():
		return "aws cloudformation deploy --template-file " + file + " --s3-bucket " + f.bucket + " --stack-name poller --capabilities CAPABILITY_IAM CAPABILITY_AUTO_EXPAND"
	}
	return "sam build --template " + file + " && sam deploy"
}

// spell names a parameter as the user will set it.
func (f format) spell(parameter string) string {
	if f.terraform {
		return "the variable " + stack.Variable(parameter)
	}
	return "the parameter " + parameter
}

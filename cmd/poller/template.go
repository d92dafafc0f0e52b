package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/poller/poller/internal/cli/check"
	"github.com/poller/poller/internal/cli/endpoints"
	"github.com/poller/poller/internal/cli/routesfile"
	"github.com/poller/poller/internal/cli/stack"
	"github.com/poller/poller/internal/host"
	"github.com/poller/poller/internal/queue"
	"github.com/poller/poller/internal/settings"
)

const templateUsage = `Usage: poller template --config FILE [--format terraform | --zip S3_URL] [--check]

Writes, beside a routes file, what deploys it: a scheduled function with the permissions and
alarms that the routes need. By default that is a template for sam build, in a clone: the file
lies beside template.yaml, and its name starts with "routes". With --format terraform or --zip,
the function runs the released zip, and no clone is needed.
For a route with no dead-letter-queue key, SQS is asked; no other request is made.

Examples:
  poller template --config routes.yaml
  poller template --config routes.yaml --format terraform
  poller template --config routes.yaml --zip s3://releases/v1/poller_lambda_arm64.zip

Exit codes: 0 done, 1 an error, 2 a bad routes file or, with --check, a stale template.
`

// A deployment is a routes file, and what is made from it.
type deployment struct {
	format
	config   string
	template string // the path of the template that is made from it
	sources  []source
}

func (t terminal) template(ctx context.Context, args []string) error {
	flags := newFlagSet("template", templateUsage, nil)
	config := flags.String("config", "routes.yaml", "the routes `file`")
	formatName := flags.String("format", "sam", "what to write, by `name`: sam or terraform")
	zip := flags.String("zip", "", "the s3:// `url` of the Lambda zip, for a SAM template that needs no sam build")
	onlyCheck := flags.Bool("check", false, "write nothing and make no request; fail if the file is broken or its template stale, as sam build does")
	if _, err := flags.parse(t, args); err != nil {
		return err
	}
	f, err := parseFormat(*formatName, *zip)
	if err != nil {
		return err
	}
	d, err := openDeployment(*config, f)
	if err != nil {
		return err
	}
	if *onlyCheck {
		return d.check(t.stderr)
	}
	s, err := d.stack()
	if err != nil {
		return err
	}
	mark := s.Mark() // before SQS is asked, so that --check need not ask
	if err := d.findDeadLetters(ctx, s.Routes); err != nil {
		return err
	}
	text, err := d.write(s, mark)
	if err != nil {
		return err
	}
	if err := os.WriteFile(d.template, text, 0o644); err != nil {
		return err
	}
	d.warn(t.stderr, s.Routes)
	_, err = fmt.Fprintf(t.stdout, "Wrote %s. Deploy it with:\n  %s\n", d.template, d.nextStep(d.template))
	return err
}

func openDeployment(config string, f format) (*deployment, error) {
	dir, name := filepath.Split(config)
	made, err := f.fileFor(name)
	if err != nil {
		return nil, err
	}
	data, err := routesfile.ReadFile(config)
	if err != nil {
		return nil, usageErrorf("--config: %w", err)
	}
	// This shell's variables will not be the function's.
	sources, err := source{env: func(string) string { return "" }}.parseRoutes(config, data)
	if err != nil {
		return nil, err
	}
	if sources, err = selectRoutes(sources, nil); err != nil {
		return nil, err
	}
	return &deployment{f, config, filepath.Join(dir, made), sources}, nil
}

// readRoutes checks each route as the function will, and returns the errors that count.
func (d *deployment) readRoutes(counts func(source, error) bool) (*plan, error) {
	// The function will have a region and credentials, whatever this machine has.
	awsCfg := aws.Config{Region: "us-east-1", Credentials: aws.AnonymousCredentials{}}
	var p plan
	var errs []error
	for _, src := range d.sources {
		err := p.add(awsCfg, src, planOptions{stdout: io.Discard, log: io.Discard})
		for _, fault := range faults(errors.Join(err, src.checkEndpointsDeploy(d.packer()), src.checkCertificateDeploy(d.packer()))) {
			if counts(src, fault) {
				errs = append(errs, src.explain(fault)...)
			}
		}
	}
	errs = append(errs, checkLimits(d.sources, counts)...)
	// The stack may be deployed in any region.
	return &p, badSettings(append(errs, checkSharing(d.sources, "")...))
}

func (d *deployment) stack() (stack.Stack, error) {
	p, err := d.readRoutes(everyFault)
	if err != nil {
		return stack.Stack{}, err
	}
	s := stack.Stack{Base: []byte(stack.BuiltIn), Config: filepath.Base(d.config), Bucket: d.bucket, Key: d.key}
	if d.runsZip() {
		var routes []routesfile.Route
		for _, src := range d.sources {
			routes = append(routes, src.route)
		}
		s.Inline = stack.Inline(routes)
	} else if s.Base, err = os.ReadFile(filepath.Join(filepath.Dir(d.config), "template.yaml")); err != nil {
		return stack.Stack{}, usageErrorf("%s must lie beside the poller's template.yaml: %w\nwithout a clone, give --format terraform or --zip", d.config, err)
	}
	// Git may give the same file other line ends on another machine.
	s.Base = bytes.ReplaceAll(s.Base, []byte("\r"), nil)
	var errs []error
	for _, route := range p.routes {
		s.Routes = append(s.Routes, route.forStack())
		errs = append(errs, route.source.checkDeadLetter())
	}
	if err := errors.Join(errs...); err != nil {
		return stack.Stack{}, exitError{exitUsage, err}
	}
	return s, nil
}

// check holds a file with a template to that template. One without may be
// deployed with template.yaml, whose parameters can give what its routes lack.
func (d *deployment) check(stderr io.Writer) error {
	made, err := os.ReadFile(d.template)
	if errors.Is(err, fs.ErrNotExist) && !d.runsZip() {
		_, err := d.readRoutes(func(src source, fault error) bool {
			curable := src.curableByParameter(fault)
			if curable {
				fmt.Fprintf(stderr, "poller: warning: unless a parameter makes up for it: %v\n", errors.Join(src.explain(fault)...))
			}
			return !curable
		})
		return err
	}
	if err != nil {
		return err
	}
	s, err := d.stack()
	if err == nil && !bytes.Contains(made, []byte(strings.TrimSpace(s.Mark()))) {
		return usageErrorf("%s is stale: %s or template.yaml has changed; run poller template --config %[2]s%s", d.template, d.config, d.flags())
	}
	return err
}

// findDeadLetters asks SQS about each route whose dead-letter queue the file does not give.
func (d *deployment) findDeadLetters(ctx context.Context, routes []stack.Route) error {
	var awsCfg *aws.Config
	for i, src := range d.sources {
		if src.route.DeadLetter.Text != "" {
			continue
		}
		if awsCfg == nil {
			loaded, err := host.LoadAWS(ctx)
			if err != nil {
				return exitError{exitUsage, err}
			}
			awsCfg = &loaded
		}
		ctx, cancel := context.WithTimeout(ctx, check.Timeout)
		info, err := queue.New(sqs.NewFromConfig(*awsCfg), src.queue()).Describe(ctx, ctx.Done())
		cancel()
		if err != nil {
			return fmt.Errorf(`%s: cannot ask SQS for the dead-letter queue: %w
to go on without asking, give each route "dead-letter-queue: NAME" or "dead-letter-queue: none"`, src.route.Place, err)
		}
		routes[i].DeadLetter = settings.QueueRef{Name: info.DeadLetter}
	}
	return nil
}

func (d *deployment) warn(w io.Writer, routes []stack.Route) {
	regions, accounts := map[string]bool{}, map[string]bool{}
	for i, r := range routes {
		regions[r.Queue.Region], accounts[r.Queue.Account] = true, true
		if r.Needs != "" {
			fmt.Fprintf(w, "poller: warning: %s: its URL does not tell an ARN, so set %s\n", d.sources[i].name(), d.spell(r.Needs))
		}
		if file := settings.HTTPEndpoints.Text(d.sources[i].getenv); file != "" && !endpoints.IsSecret(file) {
			fmt.Fprintf(w, "poller: warning: %s: %s does not pack %s, so give the function a layer or a mount that has it\n", d.sources[i].name(), d.packer(), file)
		}
	}
	delete(regions, "")
	delete(accounts, "")
	if len(regions) > 1 || len(accounts) > 1 {
		fmt.Fprintln(w, "poller: warning: the alarms on age and dead letters see only queues in the stack's own region and account")
	}
}

package main

import (
	"cmp"
	"errors"
	"log/slog"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/poller/poller/internal/cli/endpoints"
	"github.com/poller/poller/internal/httpshare"
	"github.com/poller/poller/internal/settings"
	"github.com/poller/poller/target"
)

// newTableEndpoint builds the target of a route whose keys each have their own
// endpoint. It makes no request, and does not read the table.
func newTableEndpoint(awsCfg aws.Config, src source, logger *slog.Logger) (endpoint, error) {
	r := settings.NewReader(src.getenv)
	if settings.Target.Text(src.getenv) != "" {
		r.Fail(settings.Target.Wrong(errors.New("cannot go with POLLER_HTTP_ENDPOINTS, which takes its place; leave one of them blank")))
	}
	if settings.Key.Text(src.getenv) == "" {
		r.Fail(settings.Key.Wrong(errors.New("not set, and POLLER_HTTP_ENDPOINTS needs it to pick a message's endpoint; give a field such as {body.tenant}")))
	}
	if settings.HTTPBatch.Read(r) != "" {
		r.Fail(settings.HTTPBatch.Wrong(errors.New("cannot go with POLLER_HTTP_ENDPOINTS: a batch would mix keys")))
	}
	awsCfg.Region = cmp.Or(awsCfg.Region, src.queue().Region)
	cfg := endpoints.Config{
		From: settings.HTTPEndpoints.Read(r), HTTP: readHTTPSettings(r, src.getenv),
		Pool: httpshare.Process(), Logger: logger,
	}
	cfg.HTTP.AWS = awsCfg
	if _, inFile := src.route.Values[settings.HTTPEndpoints.Name]; inFile {
		cfg.Dir = src.dir
	}
	payloadCfg := readPayloadSettings(r)
	table, err := endpoints.New(cfg)
	if err := errors.Join(r.Err(), blameSettings[target.HTTPConfig](err)); err != nil {
		return endpoint{}, err
	}
	return endpoint{handler: table.Handle, probe: table.Ready, prepare: table.Ready, table: table, http: &cfg.HTTP}.withPayloads(awsCfg, payloadCfg)
}

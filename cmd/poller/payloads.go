package main

import (
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/poller/poller/internal/settings"
	"github.com/poller/poller/s3payload"
)

func readPayloadSettings(r *settings.Reader) s3payload.Config {
	return s3payload.Config{Buckets: settings.S3PayloadBuckets.Read(r), MaxBytes: settings.S3PayloadMaxBytes.Read(r)}
}

// withPayloads gives the endpoint payloads from S3 in place of their pointers,
// if any bucket is listed. A queue gets the pointers: the payloads would not fit.
func (e endpoint) withPayloads(awsCfg aws.Config, cfg s3payload.Config) (endpoint, error) {
	if len(cfg.Buckets) == 0 || e.toQueue {
		return e, nil
	}
	// An emulator has no host name for each bucket.
	cfg.S3 = s3.NewFromConfig(withWidePool(awsCfg), func(o *s3.Options) { o.UsePathStyle = o.BaseEndpoint != nil })
	loader, err := s3payload.New(cfg)
	switch {
	case err != nil:
		return endpoint{}, err
	case e.handler != nil:
		e.handler = loader.Handler(e.handler)
	default:
		e.batchHandler = loader.BatchHandler(e.batchHandler)
	}
	return e, nil
}

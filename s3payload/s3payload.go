// Package s3payload is handler middleware for messages whose bodies are in S3,
// as AWS's extended clients for SQS and SNS write them. The handler gets the
// payload in place of the pointer; other messages pass unchanged.
//
// It deletes no object: give the bucket a lifecycle rule.
package s3payload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/memory"
	"github.com/poller/poller/internal/settings"
)

// parallelReads is for one call. Fewer would leave a batch waiting on S3's
// latency; more would multiply the connections of concurrent calls.
const parallelReads = 10

// Client is the part of [s3.Client] that a [Loader] calls.
type Client interface {
	GetObject(context.Context, *s3.GetObjectInput, ...func(*s3.Options)) (*s3.GetObjectOutput, error)
}

// Config describes a [Loader]. S3 and Buckets are required.
type Config struct {
	// S3 may be for any region.
	S3 Client
	// Buckets are the names of those that may be read. The sender picks the
	// pointer, so one into any other bucket is a [poller.Permanent] failure.
	Buckets []string
	// MaxBytes is the largest payload, and the most bytes of payloads in one call
	// of a batch handler. A larger payload is a [poller.Permanent] failure. The
	// default is 32 MiB.
	MaxBytes int
}

// A Loader reads payloads for handlers. They count toward
// [poller.Config.MaxHeldBytes] until the handler returns. A missing object is a
// [poller.Permanent] failure; S3 being down or denied is [poller.Unavailable].
type Loader struct {
	store    *store
	buckets  []string
	maxBytes int
}

// New checks cfg and returns its Loader. It makes no request.
func New(cfg Config) (*Loader, error) {
	var errs []error
	check := func(field string, err error) {
		if err != nil {
			errs = append(errs, fmt.Errorf("s3payload: %s: %w", field, err))
		}
	}
	if cfg.S3 == nil {
		check("S3", errors.New("not set"))
	}
	if len(cfg.Buckets) == 0 {
		check("Buckets", errors.New("not set"))
	}
	check("Buckets", settings.S3PayloadBuckets.Check(cfg.Buckets))
	check("MaxBytes", settings.S3PayloadMaxBytes.Check(cfg.MaxBytes))
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	return &Loader{
		store: &store{client: cfg.S3, regions: map[string]string{}}, buckets: slices.Clone(cfg.Buckets),
		maxBytes: cmp.Or(cfg.MaxBytes, settings.S3PayloadMaxBytes.Default),
	}, nil
}

// Handler returns next with payloads in place of pointers.
func (l *Loader) Handler(next poller.Handler) poller.Handler {
	return func(ctx context.Context, msg poller.Message) error {
		if !isPointer(msg) {
			return next(ctx, msg)
		}
		_, err := l.withPayloads(ctx, []delivery{l.newDelivery(msg)}, func(part []delivery) error {
			if part[0].err != nil {
				return part[0].err
			}
			defer redactPanic(part)
			if err := next(ctx, part[0].loaded()); err != nil {
				return secretsOf(part).Err(err)
			}
			return nil
		})
		return err
	}
}

// withPayloads reads as many of the first deliveries' payloads as fit in one
// call, and hands those deliveries to use. It returns how many they are.
//
// It takes from the byte budget once, and gives back before it takes again:
// calls that each held a part and waited for more could wait for ever.
func (l *Loader) withPayloads(ctx context.Context, pending []delivery, use func([]delivery) error) (n int, err error) {
	for {
		part, size := l.firstPart(pending)
		release, err := memory.Hold(ctx, size)
		if err != nil {
			return len(part), fmt.Errorf("waiting for room for %d bytes of payloads: %w", size, err)
		}
		resized, err := func() (bool, error) {
			defer release()
			defer forget(part)
			if l.readAll(ctx, part) {
				return true, nil
			}
			return false, use(part)
		}()
		if !resized {
			return len(part), err
		}
	}
}

// firstPart is the first deliveries whose payloads fit in maxBytes, and their size.
func (l *Loader) firstPart(pending []delivery) (part []delivery, size int) {
	for i, d := range pending {
		if d.err != nil {
			continue
		}
		if size+d.size > l.maxBytes {
			return pending[:i], size
		}
		size += d.size
	}
	return pending, size
}

// readAll gives each delivery its payload or its error. It reports whether one
// needs more room than was taken for it.
func (l *Loader) readAll(ctx context.Context, part []delivery) (resized bool) {
	var reads errgroup.Group
	reads.SetLimit(parallelReads)
	for i := range part {
		if d := &part[i]; d.object != nil && d.err == nil {
			reads.Go(func() error { return l.read(ctx, d) })
		}
	}
	return reads.Wait() != nil
}

// read gives d its payload or its error. If the sender understated the size, it
// corrects that instead, and returns an error.
func (l *Loader) read(ctx context.Context, d *delivery) error {
	d.payload, d.err = l.store.get(ctx, *d.object, d.size)
	larger, ok := errors.AsType[largerError](d.err)
	switch {
	case !ok:
	case larger.size > l.maxBytes, d.size == l.maxBytes:
		d.err = l.errTooLarge(larger.size)
	case !d.measured:
		d.size, d.measured, d.err = cmp.Or(larger.size, l.maxBytes), true, nil
		return larger
	}
	return nil
}

// errTooLarge takes a size of 0 for one that is not known.
func (l *Loader) errTooLarge(size int) error {
	err := fmt.Errorf("the payload in S3 is over the limit of %d bytes (%s)", l.maxBytes, settings.S3PayloadMaxBytes.Name)
	if size > 0 {
		err = fmt.Errorf("%w: it has %d", err, size)
	}
	return poller.Permanent(err)
}

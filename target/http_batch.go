package target

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/placeholder"
)

// HTTPBatchConfig describes an [HTTPBatch] target. A batch has no one message to
// describe, so it has no worker headers and no TaskPaths, and takes placeholders
// only in Body, which shapes each row.
type HTTPBatchConfig struct {
	HTTPConfig
	// Lines sends a body on each line, as application/x-ndjson by default, in
	// place of a JSON array. Unless ContentType names JSON, a body may be any
	// one line of text.
	Lines bool
}

// HTTPBatch sends the bodies of a batch in one request. The answer
// decides what becomes of them all, unless it blames what the request held.
type HTTPBatch struct {
	http      *HTTP
	lines     bool
	plainText bool
}

// NewHTTPBatch checks cfg and returns its target.
func NewHTTPBatch(cfg HTTPBatchConfig) (*HTTPBatch, error) {
	var bad problems
	checkFitsBatch(&cfg.HTTPConfig, &bad)
	cfg.NoWorkerHeaders, cfg.TaskPaths = true, nil
	if cfg.Lines {
		cfg.ContentType = cmp.Or(cfg.ContentType, "application/x-ndjson")
	}
	h, err := newHTTP(&cfg.HTTPConfig, bad)
	if err != nil {
		return nil, err
	}
	contentType := strings.ToLower(fixedHeader(&cfg.HTTPConfig, nil).Get("Content-Type"))
	return &HTTPBatch{http: h, lines: cfg.Lines, plainText: cfg.Lines && !strings.Contains(contentType, "json")}, nil
}

func checkFitsBatch(cfg *HTTPConfig, bad *problems) {
	const reason = "has a placeholder, but a batch has no one message to fill it from"
	if fields, _ := placeholder.ParseURL(cfg.URL); fields != nil {
		bad.check("URL", errors.New(reason))
	}
	if fields, _ := placeholder.ParseHeader(cfg.ContentType); fields != nil {
		bad.check("ContentType", errors.New(reason))
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Headers)) {
		if fields, _ := placeholder.ParseHeader(cfg.Headers[name]); fields != nil {
			bad.check("Headers", errors.New("a value "+reason))
			break
		}
	}
	if len(cfg.TaskPaths) > 0 {
		bad.check("TaskPaths", errors.New("periodic tasks cannot be sent in batches"))
	}
}

// Ready is [HTTP.Ready].
func (b *HTTPBatch) Ready(ctx context.Context) error { return b.http.Ready(ctx) }

// Probe is [HTTP.Probe].
func (b *HTTPBatch) Probe(ctx context.Context) error { return b.http.Probe(ctx) }

// Handle is a [poller.BatchHandler]. A body that does not fit the format fails
// permanently, alone. After a 400, a 413, a 422, or a permanent status or answer, it
// sends smaller parts in turn, so that only the messages at fault fail.
func (b *HTTPBatch) Handle(ctx context.Context, msgs []poller.Message) error {
	left := b.newBacklog(msgs)
	count, maxBytes := len(msgs), math.MaxInt
	for len(left.items) > 0 {
		part := left.peek(count, maxBytes)
		d := b.delivery(part)
		resp, err := b.http.deliver(ctx, d)
		var meaning verdict
		if err == nil {
			meaning, err = b.http.judge.decide(resp)
		}
		switch {
		case err == nil:
			left.drop(len(part))
			count = 2 * len(part)
		case !blamesContent(meaning, resp.status):
			left.failAll(err)
		case len(part) == 1:
			left.failFirst(err)
		case resp.status == http.StatusRequestEntityTooLarge:
			maxBytes = len(d.body) / 2
		default:
			count = (len(part) + 1) / 2
		}
		if resp.quotas.forbidCalls() { // the parts are one call to the poller, which cannot hold them back
			left.failAll(poller.Unavailable(fmt.Errorf("%s: not sent: %w", b.http.label, errQuotaSpent)))
		}
	}
	return left.failures.Err()
}

func blamesContent(meaning verdict, status int) bool {
	switch status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return meaning == backOff || meaning == reject
	}
	return meaning == reject
}

// encode gives a message as it stands in a batch.
func (b *HTTPBatch) encode(msg *poller.Message) (string, error) {
	body, err := b.http.bodyOf(msg)
	if err != nil {
		return "", err
	}
	if b.lines {
		body = strings.TrimRight(body, "\r\n")
	}
	oneLine := !b.lines || !strings.ContainsAny(body, "\r\n")
	switch {
	case b.plainText && !oneLine:
		return "", errors.New("the body has a line break, so it cannot be one line of a batch")
	case !b.plainText && !json.Valid([]byte(body)):
		return "", errors.New("the body is not JSON, so it cannot be part of a JSON batch")
	case oneLine:
		return body, nil
	}
	var line bytes.Buffer
	err = json.Compact(&line, []byte(body))
	return line.String(), err
}

// delivery has an id that is the same only for the same messages in the same order.
func (b *HTTPBatch) delivery(part []batchItem) delivery {
	ids, bodies := sha256.New(), make([]string, len(part))
	for i, item := range part {
		fmt.Fprintln(ids, item.id)
		bodies[i] = item.body
	}
	d := delivery{id: fmt.Sprintf("batch_%.16x", ids.Sum(nil)), url: b.http.url}
	if b.lines {
		d.body = strings.Join(bodies, "\n") + "\n"
	} else {
		d.body = "[" + strings.Join(bodies, ",") + "]"
	}
	return d
}

type batchItem struct {
	id, body string
	group    string // empty unless order matters
}

// A backlog is what remains to be sent of a batch, in order. A group stops at its first failure.
type backlog struct {
	items    []batchItem
	failures poller.Failures
}

func (b *HTTPBatch) newBacklog(msgs []poller.Message) *backlog {
	left, stopped := &backlog{failures: poller.Failures{}}, groups{}
	for i := range msgs {
		id, group := msgs[i].ID, orderedGroup(&msgs[i])
		switch body, err := b.encode(&msgs[i]); {
		case stopped[group]:
			left.failures[id] = errBehindFailure
		case err != nil:
			left.failures[id] = poller.Permanent(err)
			stopped.add(group)
		default:
			left.items = append(left.items, batchItem{id, body, group})
		}
	}
	return left
}

// peek returns up to count items. The first always fits.
func (l *backlog) peek(count, maxBytes int) []batchItem {
	part := l.items[:min(count, len(l.items))]
	for i, item := range part {
		if maxBytes -= len(item.body) + len(","); maxBytes < 0 {
			return part[:max(i, 1)]
		}
	}
	return part
}

func (l *backlog) drop(n int) { l.items = l.items[n:] }

func (l *backlog) failFirst(err error) {
	first := l.items[0]
	l.failures[first.id] = err
	if l.drop(1); first.group == "" {
		return
	}
	l.items = slices.DeleteFunc(l.items, func(item batchItem) bool {
		if item.group == first.group {
			l.failures[item.id] = errBehindFailure
		}
		return item.group == first.group
	})
}

func (l *backlog) failAll(err error) {
	for _, item := range l.items {
		l.failures[item.id] = err
	}
	l.items = nil
}

package incident

import (
	"context"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/poller/poller/internal/cli/peek"
	"github.com/poller/poller/internal/cli/redrive"
	"github.com/poller/poller/internal/cli/sweep"
	"github.com/poller/poller/pollertest"
)

// A padder makes bodies large for the client alone, so that the server's copies
// do not count. It reads the heap at the first release, when the most is held.
type padder struct {
	*pollertest.Server
	padding string
	once    sync.Once
	heap    int
}

func (p *padder) ReceiveMessage(ctx context.Context, in *sqs.ReceiveMessageInput, opts ...func(*sqs.Options)) (*sqs.ReceiveMessageOutput, error) {
	out, err := p.Server.ReceiveMessage(ctx, in, opts...)
	if err == nil {
		for i, m := range out.Messages {
			out.Messages[i].Body = new(*m.Body + p.padding)
		}
	}
	return out, err
}

func (p *padder) SendMessageBatch(ctx context.Context, in *sqs.SendMessageBatchInput, opts ...func(*sqs.Options)) (*sqs.SendMessageBatchOutput, error) {
	for i, e := range in.Entries {
		in.Entries[i].MessageBody = new(strings.Clone(strings.TrimSuffix(*e.MessageBody, p.padding)))
	}
	return p.Server.SendMessageBatch(ctx, in, opts...)
}

func (p *padder) ChangeMessageVisibilityBatch(ctx context.Context, in *sqs.ChangeMessageVisibilityBatchInput, opts ...func(*sqs.Options)) (*sqs.ChangeMessageVisibilityBatchOutput, error) {
	p.once.Do(func() { p.heap = liveHeap() })
	return p.Server.ChangeMessageVisibilityBatch(ctx, in, opts...)
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestMemoryDoesNotGrowWithTheBodies(t *testing.T) {
	const large = 8 << 10
	for name, run := range map[string]func(*world){
		"peek": func(w *world) {
			_, err := w.open().Run(w.Context(), sweep.Config{Handle: new(peek.Summary).Add})
			w.must(err)
		},
		"redrive half": func(w *world) { w.redrive(redrive.Config{Filter: w.kindA()}) },
	} {
		growth := func(padding int) (bytes int) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(t, pollertest.QueueConfig{}, nil)
				p := &padder{Server: w.server, padding: strings.Repeat(" ", padding)}
				w.client = p
				w.fill("", strings.Repeat("ab", *letters/2))
				before := liveHeap()
				run(w)
				if bytes = p.heap - before; bytes <= 0 {
					t.Fatalf("%s: the heap was not read while messages were held", name)
				}
			})
			return bytes
		}
		small, padded := growth(0), growth(large)
		t.Logf("%s, %d messages: the heap grew by %.1f MB with tiny bodies, and by %.1f MB with 8 KiB ones", name, *letters, float64(small)/1e6, float64(padded)/1e6)
		if kept := (padded - small) / large; kept > *letters/50 {
			t.Errorf("%s keeps about %d bodies", name, kept)
		}
	}
}

package incident

import (
	"context"
	"flag"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/cli/redrive"
	"github.com/poller/poller/internal/queue"
	"github.com/poller/poller/internal/settings"
	"github.com/poller/poller/pollertest"
	"github.com/poller/poller/target"
)

var seeds = flag.Int("seeds", 45, "how many troubled redrives to draw")

func TestDryRunCountsAndMovesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, pollertest.QueueConfig{}, nil)
		all := w.fill("", strings.Repeat("abb", 20))
		result, _ := w.redrive(redrive.Config{Filter: w.kindA(), DryRun: true})
		if result.Moved["orders"] != 20 {
			t.Errorf("%+v", result)
		}
		w.wantCalls(send, 0)
		w.wantSame("left", bodiesIn(w.dead), all)
		w.wantNoneHidden()
	})
}

func TestNoSecondPassesTheRateAndWhatStaysIsReceivedOnce(t *testing.T) {
	for _, rate := range []settings.Rate{{Messages: 1, Per: 10 * time.Second}, {Messages: 3, Per: time.Second}, {Messages: 15, Per: time.Second}, {Messages: 50, Per: time.Second}} {
		synctest.Test(t, func(t *testing.T) {
			var (
				mu   sync.Mutex
				sent []time.Time
			)
			w := newWorld(t, pollertest.QueueConfig{}, func(c pollertest.Call) pollertest.Fault {
				mu.Lock()
				defer mu.Unlock()
				if c.Action == send {
					sent = append(sent, slices.Repeat([]time.Time{c.Time}, len(c.Entries))...)
				}
				return pollertest.Fault{}
			})
			all := w.fill("", strings.Repeat("ab", 300))
			w.redrive(redrive.Config{Filter: w.kindA(), Rate: rate})
			w.wantSame("moved", bodiesIn(w.orders), ofKind(all, "a"))
			for i := rate.Messages; i < len(sent); i++ {
				if gap := sent[i].Sub(sent[i-rate.Messages]); gap < rate.Per {
					t.Fatalf("at %v, one more than that went in %v", rate, gap)
				}
			}
			if took, least := sent[len(sent)-1].Sub(sent[0]), 300*rate.Spacing(); took > least*11/10 {
				t.Errorf("at %v it took %v, and could have taken %v", rate, took, least)
			}
			if slices.ContainsFunc(w.dead.Messages(), func(m pollertest.Message) bool { return m.ReceiveCount != 1 }) {
				t.Errorf("at %v, a message came back before the end", rate)
			}
			w.wantNoneHidden()
		})
	}
}

func TestMessagesThatDieAgainAreLeftAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, pollertest.QueueConfig{Shuffle: 1}, nil)
		all := w.fill("", strings.Repeat("a", 200))
		ctx, stop := context.WithCancel(t.Context())
		var consumer sync.WaitGroup
		consumer.Go(func() { // it fails every message, and SQS moves each back
			for ctx.Err() == nil {
				_, _ = w.server.ReceiveMessage(t.Context(), &sqs.ReceiveMessageInput{QueueUrl: new(w.orders.URL()), MaxNumberOfMessages: 10, VisibilityTimeout: 1})
			}
		})
		result, notes := w.redrive(redrive.Config{Rate: settings.Rate{Messages: 20, Per: time.Second}})
		stop()
		consumer.Wait()
		if result.Handled != 200 || result.Newcomers < 100 {
			t.Errorf("%+v", result)
		}
		w.wantNote(notes, "arrived after the start")
		w.wantSame("in either queue", append(bodiesIn(w.dead), bodiesIn(w.orders)...), all)
		w.wantNoneHidden()
	})
}

func TestWhatStaysInAFIFOGroupHoldsBackTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, pollertest.QueueConfig{Name: ".fifo"}, nil)
		mixed := w.fill("mixed", strings.Repeat("a", 20)+"b"+strings.Repeat("a", 14))
		result, notes := w.redrive(redrive.Config{Filter: w.kindA()})
		if got := bodiesIn(w.orders); !slices.Equal(got, mixed[:20]) || result.Behind != 9 {
			t.Errorf("moved %v: %+v", got, result)
		}
		w.wantNote(notes, "about 5 further back in their FIFO groups")
		w.wantNoneHidden()
	})
}

func TestARedriveCountsAllOfAGroupThatAnAnswerCutShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, pollertest.QueueConfig{Name: ".fifo"}, nil)
		for _, group := range []string{"x", "y", "z"} {
			w.fill(group, "bbbbbbaa")
		}
		result, notes := w.redrive(redrive.Config{Filter: w.kindA()})
		if result.Seen != 24 || result.Behind != 6 || w.orders.Len() > 0 {
			t.Errorf("%+v", result)
		}
		w.wantNote(notes, "")
	})
}

func TestOvertakingGoesOnUntilTenStayInAGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, pollertest.QueueConfig{Name: ".fifo"}, nil)
		all := w.fill("mixed", strings.Repeat("aaab", 12))
		_, notes := w.redrive(redrive.Config{Filter: w.kindA(), Overtake: true})
		if got := bodiesIn(w.orders); !slices.Equal(got, ofKind(all[:40], "a")) {
			t.Errorf("moved %v", got)
		}
		w.wantNote(notes, "about 8 further back in their FIFO groups")
		w.wantNoneHidden()
	})
}

// die sends a dead letter whose failure names a source.
func (w *world) die(group, body, source string) {
	in := &sqs.SendMessageInput{QueueUrl: new(w.dead.URL()), MessageBody: &body, MessageGroupId: &group, MessageDeduplicationId: &body}
	if source != "" {
		in.MessageAttributes = map[string]types.MessageAttributeValue{
			queue.FailureAttribute: {DataType: new("String"), StringValue: new(`{"source":"` + source + `"}`)},
		}
	}
	_, err := w.server.SendMessage(w.Context(), in)
	w.must(err)
}

func TestEachGoesToItsSourceOnlyIfThatIsCertain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, pollertest.QueueConfig{Name: ".fifo"}, nil)
		refunds := w.server.AddQueue(pollertest.QueueConfig{Name: "refunds.fifo", DeadLetter: w.dead, MaxReceiveCount: 1})
		payouts := w.server.AddQueue(pollertest.QueueConfig{Name: "payouts.fifo"})
		w.die("1", "order", w.orders.ARN())
		w.die("1", "refund", refunds.ARN())
		w.die("2", "forged", payouts.ARN())
		w.die("3", "namesake", strings.Replace(refunds.ARN(), "us-east-1", "eu-west-1", 1))
		w.die("4", "unknown", "")
		w.die("4", "follower", w.orders.ARN())
		result, _ := w.redrive(redrive.Config{})
		w.wantSame("orders", bodiesIn(w.orders), []string{"order"})
		w.wantSame("refunds", bodiesIn(refunds), []string{"refund"})
		w.wantSame("left", bodiesIn(w.dead), []string{"forged", "namesake", "unknown", "follower"})
		if result.Failed != 4 || !strings.Contains(result.LastError.Error(), "--target") || w.orders.Messages()[0].Attributes[queue.FailureAttribute].StringValue != nil {
			t.Errorf("%+v, %+v", result, w.orders.Messages())
		}
	})
}

func TestADeniedCallEndsTheRedriveAtOnce(t *testing.T) {
	for action, want := range map[string]string{send: "sqs:SendMessage", remove: "sqs:DeleteMessage", receive: "sqs:ReceiveMessage"} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, pollertest.QueueConfig{}, everyNth(1, action, pollertest.Fault{Code: "AccessDenied"}))
			all := w.fill("", strings.Repeat("a", 1000))
			_, _, err := w.tryRedrive(t.Context(), redrive.Config{})
			if err == nil || !strings.Contains(err.Error(), want) || poller.IsUnavailable(err) != (action == send) || w.orders.Len() > 100 {
				t.Errorf("%s: %v, with %d copied", action, err, w.orders.Len())
			}
			w.wantSame("left", bodiesIn(w.dead), all)
			w.wantNoneHidden()
		})
	}
}

// troubles draws faults that must change nothing in the outcome. A lost answer
// would: it hides what it held from a standard queue, or repeats a send to one.
func troubles(seed uint64) func(pollertest.Call) pollertest.Fault {
	var mu sync.Mutex
	random, attempts := rand.New(rand.NewPCG(seed, 1)), map[string]bool{}
	return func(c pollertest.Call) pollertest.Fault {
		mu.Lock()
		defer mu.Unlock()
		faults := []pollertest.Fault{{Status: 500}, {Code: "ThrottlingException"}, {Delay: 3 * time.Second}, {LoseReply: strings.HasSuffix(c.Queue, ".fifo")}}
		if c.Action == receive {
			faults = append(faults, pollertest.Fault{Duplicate: true}, pollertest.Fault{Redeliver: true}, pollertest.Fault{Limit: 3},
				pollertest.Fault{Empty: !attempts[c.AttemptID]}) // SQS answers a repeated attempt as it did the first
			attempts[c.AttemptID] = c.AttemptID != ""
		} else if len(c.Entries) > 0 {
			faults = append(faults, pollertest.Fault{Entries: map[int]pollertest.EntryFault{random.IntN(len(c.Entries)): {}}})
		}
		if random.IntN(8) > 0 {
			return pollertest.Fault{Delay: time.Duration(random.IntN(30)) * time.Millisecond}
		}
		return faults[random.IntN(len(faults))]
	}
}

func TestTroubleAndStopsLoseRepeatAndReorderNothing(t *testing.T) {
	for seed := range uint64(*seeds) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) { synctest.Test(t, func(t *testing.T) { redriveInTrouble(t, seed) }) })
	}
}

func redriveInTrouble(t *testing.T, seed uint64) {
	random, fifo, overtake := rand.New(rand.NewPCG(seed, 0)), seed%3 > 0, seed%3 == 2
	w := newWorld(t, pollertest.QueueConfig{Name: map[bool]string{true: ".fifo"}[fifo], Shuffle: seed + 1}, troubles(seed))
	var all, want []string
	groups := make([]string, 1+random.IntN(15))
	for i := range groups {
		var kinds string
		for range 1 + random.IntN(25) {
			kinds += string("aaaab"[random.IntN(5)])
		}
		groups[i] = strconv.Itoa(i)
		bodies := w.fill(groups[i], kinds)
		all = append(all, bodies...)
		stayed := 0
		for n, kind := range kinds {
			if kind == 'b' {
				stayed++
			} else if !fifo || stayed == 0 || overtake && stayed < 10 {
				want = append(want, bodies[n])
			}
		}
	}
	cfg := redrive.Config{Filter: w.kindA(), Overtake: overtake, Rate: settings.Rate{Messages: random.IntN(3) * 12, Per: time.Second}}

	ctx, stop := context.WithCancel(t.Context())
	defer time.AfterFunc(time.Duration(random.IntN(3000))*time.Millisecond+200*time.Millisecond, stop).Stop()
	q := w.open()
	var err error
	cfg.Targets, err = redrive.FindTargets(t.Context(), q, target.QueueConfig{SQS: w.server})
	w.must(err)
	_, err = redrive.Run(ctx, q, cfg)
	w.must(err)
	w.wantNoneHidden()
	w.wantSame("in either queue after the stop", append(bodiesIn(w.dead), bodiesIn(w.orders)...), all)

	w.redrive(cfg)
	w.wantNoneHidden()
	w.wantSame("moved", bodiesIn(w.orders), want)
	w.wantSame("in either queue", append(bodiesIn(w.dead), bodiesIn(w.orders)...), all)
	for _, group := range groups {
		name := `"group":"` + group + `"`
		if got := having(bodiesIn(w.orders), name); fifo && !slices.Equal(got, having(want, name)) {
			t.Errorf("out of order: %v", got)
		}
	}
}

package incident

import (
	"context"
	"io"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/poller/poller/internal/cli/peek"
	"github.com/poller/poller/internal/cli/sweep"
	"github.com/poller/poller/pollertest"
)

// everyNth gives the faults in turn to every nth call of an action.
func everyNth(n int64, action string, faults ...pollertest.Fault) func(pollertest.Call) pollertest.Fault {
	var calls atomic.Int64
	return func(c pollertest.Call) pollertest.Fault {
		if c.Action == action {
			if i := calls.Add(1); i%n == 0 {
				return faults[int(i/n)%len(faults)]
			}
		}
		return pollertest.Fault{}
	}
}

func TestPeekShowsEachOnceWhateverSQSDoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, pollertest.QueueConfig{Shuffle: 1}, everyNth(2, receive,
			pollertest.Fault{Duplicate: true}, pollertest.Fault{Redeliver: true}, pollertest.Fault{Empty: true}, pollertest.Fault{Limit: 1}, pollertest.Fault{Status: 500}))
		all := w.fill("", strings.Repeat("a", 500))
		shown, notes := w.peek(t.Context())
		w.wantSame("shown", shown, all)
		w.wantSame("left", bodiesIn(w.dead), all)
		w.wantNoneHidden()
		w.wantNote(notes, "")
	})
}

func TestPeekOutlastsFiveFalselyEmptyAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var polls atomic.Int64
		w := newWorld(t, pollertest.QueueConfig{}, func(c pollertest.Call) pollertest.Fault {
			return pollertest.Fault{Empty: c.Action == receive && polls.Add(1) <= 5}
		})
		all := w.fill("", "aaa")
		shown, _ := w.peek(t.Context())
		w.wantSame("shown", shown, all)
	})
}

func TestAStoppedPeekReleasesAllEvenIfItsReaderHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, pollertest.QueueConfig{}, everyNth(3, change, pollertest.Fault{Status: 500}))
		w.fill("", strings.Repeat("a", 500))
		reader, writer := io.Pipe()
		defer reader.Close()
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Hour, cancel)
		result, err := w.open().Run(ctx, sweep.Config{Handle: peek.Lines(writer)})
		if err != nil || !result.Stopped || result.Held == 0 || result.Held > 100 {
			t.Errorf("got %+v, %v; want a stop, with few held for a reader that takes none", result, err)
		}
		w.wantNoneHidden()
		for _, m := range w.dead.Messages() {
			if m.ReceiveCount > 1 {
				t.Fatalf("a message was received %d times in that hour", m.ReceiveCount)
			}
		}
	})
}

func TestPeekSaysWhatItCouldNotRelease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, pollertest.QueueConfig{}, everyNth(1, change, pollertest.Fault{Code: "AccessDenied"}))
		w.fill("", "bbb")
		_, err := w.open().Run(t.Context(), sweep.Config{Filter: w.kindA()})
		if err == nil || !strings.Contains(err.Error(), "3 messages could not be released, and stay hidden for up to 5m0s: sqs:ChangeMessageVisibility") {
			t.Error(err)
		}
	})
}

func TestPeekSeesTheFirstTenOfEveryGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Short answers stop in time: any three in a row for one group would pass for all of it.
		var polls atomic.Int64
		w := newWorld(t, pollertest.QueueConfig{Name: ".fifo"}, func(c pollertest.Call) pollertest.Fault {
			if c.Action != receive || polls.Add(1)%7 != 0 || polls.Load() > 70 {
				return pollertest.Fault{}
			}
			return pollertest.Fault{Limit: 2}
		})
		var want []string
		for i := range 100 { // of sizes that seldom fill an answer evenly
			bodies := w.fill(strconv.Itoa(i), strings.Repeat("a", 3+i%10))
			want = append(want, bodies[:min(len(bodies), 10)]...)
		}
		shown, notes := w.peek(t.Context())
		w.wantSame("shown", shown, want)
		w.wantNote(notes, "about 30 further back")
		w.wantNoneHidden()
	})
}

func TestPeekLooksAgainAfterShortAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w *world
		w = newWorld(t, pollertest.QueueConfig{Name: ".fifo"}, func(pollertest.Call) pollertest.Fault {
			if w.dead.Messages()[0].ReceiveCount < 3 {
				return pollertest.Fault{Limit: 2}
			}
			return pollertest.Fault{}
		})
		all := w.fill("x", "aaaaaaa")
		shown, _ := w.peek(t.Context())
		w.wantSame("shown", shown, all)
	})
}

func TestPeekSpendsOneReceiveWhereAPolicyCountsThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, pollertest.QueueConfig{Name: ".fifo"}, nil)
		w.dead, w.orders = w.orders, w.dead
		w.fill("x", "aaaaaaa")
		w.fill("y", "aaaaaaa")
		_, notes := w.peek(t.Context())
		w.wantNote(notes, "about 4 further back")
		w.wantSame("dead-lettered", bodiesIn(w.orders), nil)
	})
}

func TestPeekSaysWhatWasPastTheInFlightLimitOrHiddenByOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, pollertest.QueueConfig{InFlightLimit: 50}, nil)
		w.fill("", strings.Repeat("a", 80))
		_, err := w.server.ReceiveMessage(t.Context(), &sqs.ReceiveMessageInput{QueueUrl: new(w.dead.URL()), MaxNumberOfMessages: 10})
		w.must(err)
		shown, notes := w.peek(t.Context())
		w.wantNote(notes, "about 10 that were delayed or in flight at the start")
		w.wantNote(notes, "about 30 that SQS counted but did not give out")
		if len(shown) != 40 {
			t.Errorf("%d were shown", len(shown))
		}
	})
}

func TestPeekEndsOnAQueueThatKeepsFilling(t *testing.T) {
	for _, perPoll := range []int{1, 50} {
		synctest.Test(t, func(t *testing.T) {
			var w *world
			w = newWorld(t, pollertest.QueueConfig{Shuffle: 1}, func(c pollertest.Call) pollertest.Fault {
				if c.Action == receive {
					w.fill("", strings.Repeat("b", perPoll))
				}
				return pollertest.Fault{Delay: 100 * time.Millisecond}
			})
			w.fill("", "aaaaa")
			shown, notes := w.peek(t.Context())
			w.wantSame("newcomers shown", ofKind(shown, "b"), nil)
			w.wantNote(notes, "arrived after the start")
			w.wantNoneHidden()
		})
	}
}

package cycle

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller/internal/lease"
	"github.com/poller/poller/internal/queue"
	"github.com/poller/poller/internal/settings"
)

// A hider is an SQS that only changes visibility.
type hider struct {
	queue.Client
	asked map[string]time.Duration
	// failure, if it has a code, is the answer to each entry.
	failure types.BatchResultErrorEntry
}

func (h *hider) ChangeMessageVisibilityBatch(_ context.Context, in *sqs.ChangeMessageVisibilityBatchInput, _ ...func(*sqs.Options)) (*sqs.ChangeMessageVisibilityBatchOutput, error) {
	out := &sqs.ChangeMessageVisibilityBatchOutput{}
	for _, e := range in.Entries {
		h.asked[strings.TrimPrefix(*e.ReceiptHandle, "handle of ")] = time.Duration(e.VisibilityTimeout) * time.Second
		if h.failure.Id = e.Id; h.failure.Code != nil {
			out.Failed = append(out.Failed, h.failure)
		} else {
			out.Successful = append(out.Successful, types.ChangeMessageVisibilityBatchResultEntry{Id: e.Id})
		}
	}
	return out, nil
}

// A keeping is a bench on which the keeper's requests are answered.
type keeping struct {
	bench
	sqs *hider
}

func whileKeeping(t *testing.T, cfg *Config, test func(keeping)) {
	t.Helper()
	h := &hider{}
	cfg.Queue = queue.New(h, settings.QueueRef{Name: cfg.Queue.Name})
	onBench(t, cfg, Limits{}, func(b bench) { test(keeping{b, h}) })
}

// shelve keeps the lanes that wait for a call, and returns for how long they are hidden.
func (k keeping) shelve(t terms) map[string]time.Duration {
	for _, l := range k.route.scheduler.removeIf(func(*lane) bool { return true }) {
		k.keeper.keep(l, t, 0)
	}
	return k.hides()
}

// answer ends the requests that step makes, and returns their changes by message.
func (k keeping) answer(step func()) map[string]time.Duration {
	k.sqs.asked = map[string]time.Duration{}
	for step(); k.requests.open > 0; {
		k.requests.answered(<-k.requests.answers)
	}
	return k.sqs.asked
}

func (k keeping) tend() map[string]time.Duration { return k.answer(k.keeper.tend) }

func (k keeping) resume() map[string]time.Duration {
	return k.answer(func() { k.resumer.resume(k.lookout.snapshot()) })
}

func (k keeping) waitForRenewal() { k.wait(k.route.shelf.renewals.first().renewAt.Sub(k.clock.now)) }

func TestResumedLaneHasItsPast(t *testing.T) {
	whileKeeping(t, testConfig("jobs.fifo"), func(k keeping) {
		k.receive("A1 A2")
		k.shelve(terms{dueAt: at(time.Minute), troubled: true, cause: "refused"})
		equal(k.t, "changes before it is due", len(k.resume()), 0)
		k.wait(time.Minute)
		equal(k.t, "changes that confirm it", len(k.resume()), 2)
		equal(k.t, "kept", k.route.shelf.messages, 0)
		l := k.start().messages[0].lane
		equal(k.t, "messages", names(l.rest()), "message A1 message A2")
		equal(k.t, "cause", l.cause, "refused")
		sameTime(k.t, "received", l.received, 0)
	})
}

func TestLaneRunsOnlyIfSQSConfirmsIt(t *testing.T) {
	for name, tc := range map[string]struct {
		failure types.BatchResultErrorEntry
		kept    int
	}{
		"the handle is void": {types.BatchResultErrorEntry{Code: aws.String("ReceiptHandleIsInvalid"), SenderFault: true}, 0},
		"a retry may help":   {types.BatchResultErrorEntry{Code: aws.String("InternalError")}, 1},
	} {
		whileKeeping(t, testConfig("jobs"), func(k keeping) {
			k.receive("A1")
			k.shelve(terms{})
			k.sqs.failure = tc.failure
			equal(k.t, name+": changes", len(k.resume()), 1)
			equal(k.t, name+": lanes that may start", k.route.scheduler.startable(), 0)
			equal(k.t, name+": kept", k.route.shelf.messages, tc.kept)
			equal(k.t, name+": changes straight after", len(k.resume())+len(k.tend()), 0)
		})
	}
}

func TestLaneIsKeptOnlyAsSQSConfirms(t *testing.T) {
	for name, tc := range map[string]struct {
		second lease.Ending[*message]
		kept   int
	}{
		"both are hidden": {lease.Ending[*message]{HiddenUntil: at(time.Hour)}, 2},
		"one is refused":  {lease.Ending[*message]{Err: errors.New("refused")}, 0},
		"one has expired": {lease.Ending[*message]{Expired: true}, 0},
	} {
		onBench(t, testConfig("jobs.fifo"), Limits{}, func(b bench) {
			b.receive("A1 A2")
			l := b.route.scheduler.removeIf(func(*lane) bool { return true })[0]
			b.keeper.keep(l, terms{}, 0)
			b.settler.leasesEnded([]lease.Ending[*message]{{Message: l.messages[0], HiddenUntil: at(time.Minute)}})
			equal(b.t, name+": kept after one answer", b.route.shelf.messages, 0)
			tc.second.Message = l.messages[1]
			b.settler.leasesEnded([]lease.Ending[*message]{tc.second})
			if equal(b.t, name+": kept", b.route.shelf.messages, tc.kept); tc.kept > 0 {
				sameTime(b.t, "hidden until", b.route.shelf.due.first().hiddenUntil, time.Minute)
			}
		})
	}
}

func TestKeptLaneIsRenewedUpToSQSsLimit(t *testing.T) {
	whileKeeping(t, testConfig("jobs"), func(k keeping) {
		k.receive("A1")
		until, renewals := at(k.shelve(terms{})["A1"]), 0
		equal(k.t, "changes at once", len(k.tend()), 0)
		for ; k.route.shelf.messages > 0 && renewals < 1000; renewals++ {
			k.waitForRenewal()
			if hide, ok := k.tend()["A1"]; ok {
				equal(k.t, "renewed in time", k.clock.now.Before(until), true)
				until = k.clock.now.Add(hide)
			}
		}
		sameTime(k.t, "hidden until", until, queue.MaxHold)
		equal(k.t, "renewals are about a quarter of an hour apart", renewals < 70, true)
	})
}

func TestLaneThatWouldExpireIsRejectedWithoutATurn(t *testing.T) {
	whileKeeping(t, retryingFor(retention), func(k keeping) {
		k.receiveAgain("A1", 2, retention-time.Hour)
		k.shelve(terms{dueAt: at(time.Minute), troubled: true, cause: "refused"})
		for k.route.shelf.expires.Len() == 0 && k.route.shelf.messages > 0 {
			k.waitForRenewal()
			k.tend()
		}
		k.resume()
		if len(k.rejecter.waiting) != 1 {
			k.t.Fatalf("%d rejections, want 1", len(k.rejecter.waiting))
		}
		equal(k.t, "cause", k.rejecter.waiting[0].cause, "refused")
		left := at(time.Hour).Sub(k.clock.now)
		equal(k.t, "shortly before its end", time.Minute < left && left < 5*time.Minute, true)
	})
}

func TestHandleIsReleasedOnceTheTargetRecovers(t *testing.T) {
	cfg := testConfig("jobs")
	cfg.OutageFailures = 1
	whileKeeping(t, cfg, func(k keeping) {
		k.route.shelf.maxBytes = 1
		k.receive(several("A", queue.MaxBatch))
		k.shelve(terms{})
		k.receive("B1")
		k.returns(k.start(), Fail)
		k.hides()
		equal(k.t, "lanes with no bodies", k.route.shelf.handles.Len(), 1)

		k.wait(45 * time.Second) // it is due, and no renewal is
		equal(k.t, "changes in the outage", len(k.tend()), 0)
		k.receive("C1")
		k.returns(k.start(), Commit)
		hide, changed := k.tend()["B1"]
		equal(k.t, "released", changed && hide == 0, true)
		equal(k.t, "kept", k.route.shelf.messages, queue.MaxBatch)
	})
}

func TestStoppingProcessHidesAWornMessageForLongOnlyInAnOutage(t *testing.T) {
	for outage, want := range map[bool]time.Duration{false: queue.MaxWait, true: 10 * time.Minute} {
		cfg := testConfig("jobs")
		cfg.OutageFailures = 1
		whileKeeping(t, cfg, func(k keeping) {
			if outage {
				k.receive("A1")
				k.returns(k.start(), Fail)
				k.hides()
			}
			k.receiveAgain("B1", 2, time.Minute)
			k.cancel()
			k.keeper.leftOver(k.route.scheduler.removeIf(func(*lane) bool { return true })[0])
			equal(k.t, "hidden for", k.hides()["B1"], want)
		})
	}
}

func TestBodiesThatMustWaitLongLeaveRoomForOneBatchToTry(t *testing.T) {
	whileKeeping(t, testConfig("jobs"), func(k keeping) {
		k.route.shelf.maxBytes = 1
		k.receive(several("A", queue.MaxBatch))
		k.shelve(terms{dueAt: k.clock.now.Add(time.Hour), troubled: true})
		for _, group := range []string{"B", "C"} {
			k.receive(several(group, queue.MaxBatch))
			k.shelve(terms{troubled: true})
		}
		equal(k.t, "bodies", k.route.shelf.bodies, 2*queue.MaxBatch)
		equal(k.t, "lanes with no bodies", k.route.shelf.handles.Len(), queue.MaxBatch)
	})
}

package behaviour

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
)

const day = 24 * time.Hour

func TestOutageOutlastsItsProcesses(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ outage, interval, lifetime time.Duration }{
		"20 hours, and a new process every two": {20 * time.Hour, time.Minute, 2 * time.Hour},
		"8 hours, and every tick cold":          {8 * time.Hour, 10 * time.Minute, 10 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			onSchedule(t, unlessLong(oldestFirst, fifoOf20), 5, func(s *schedule) {
				s.interval = tc.interval
				s.send(50)
				route := poller.Route{Handler: s.failsUntil(tc.outage, errRefused)}
				for s.succeeded()+s.dead.Len() < 50 && s.age() < 2*day {
					s.ticksFor(tc.lifetime, tc.lifetime, route)
				}
				equal(s, "delivered", s.succeeded(), 50)
				measured(s, "hours from its end until the last", (s.age() - tc.outage).Hours(), 0, 12)
			})
		})
	}
}

func TestAnyProcessDeliversSoonAfterAnOutageIfReceivesAreToSpare(t *testing.T) {
	t.Parallel()
	for _, period := range []time.Duration{0, day} {
		t.Run(fmt.Sprint("retry for ", period), func(t *testing.T) {
			t.Parallel()
			onSchedule(t, unlessLong(shuffled, fifoOf20), 1000, func(s *schedule) {
				s.send(200)
				route := poller.Route{RetryFor: period, Handler: s.failsUntil(8*time.Hour, errRefused)}
				s.ticksFor(8*time.Hour, 2*time.Hour, route)
				s.ticksFor(20*time.Minute, time.Minute, route)
				equal(s, "delivered", s.succeeded(), 200)
			})
		})
	}
}

func TestProcessThatLivesDeliversAllThatItPutAside(t *testing.T) {
	t.Parallel()
	for name, maxHeldBytes := range map[string]int{"with their bodies": 64 << 20, "past the byte budget": 1 << 20} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			onSchedule(t, unlessLong(shuffled), 5, func(s *schedule) {
				s.groups, s.maxHeldBytes = 0, maxHeldBytes
				s.send(4000)
				s.start(poller.Route{Handler: s.failsUntil(3*time.Hour, errRefused)})
				s.ticks(180)
				measured(s, "put aside", s.hidden(), 3000, 4000)
				s.ticks(20)
				equal(s, "delivered", s.succeeded(), 4000)
			})
		})
	}
}

func TestPlainFailuresThatLookLikeNoOutageAreRetriedForThePeriod(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		aMinute int
		passes  func() func() bool
	}{
		"a message a minute": {1, func() func() bool { return func() bool { return false } }},
		"nine calls in ten":  {60, func() func() bool { return oneIn(10) }},
	} {
		for _, lifetime := range []time.Duration{time.Hour, 10 * time.Minute} {
			t.Run(fmt.Sprint(name, ", a new process every ", lifetime), func(t *testing.T) {
				t.Parallel()
				onSchedule(t, unlessLong(shuffled, fifoOf20), 3, func(s *schedule) {
					passes := tc.passes()
					route := poller.Route{RetryFor: day, Handler: answers(func(poller.Message) error {
						if s.age() < 30*time.Minute && !passes() {
							return errBoom
						}
						return nil
					})}
					s.sendAndRetry(tc.aMinute, lifetime, route)
					equal(s, "delivered", s.succeeded(), s.sent)
				})
			})
		}
	}
}

// sendAndRetry sends messages for half an hour, and ticks until they have had time to return.
func (s *schedule) sendAndRetry(aMinute int, lifetime time.Duration, route poller.Route) {
	for age := time.Duration(0); age < 50*time.Minute; age += time.Minute {
		if age%lifetime == 0 {
			s.start(route)
		}
		if age < 30*time.Minute {
			s.send(aMinute)
		}
		s.ticks(1)
	}
	if lifetime < time.Hour { // with three receives, one that was forgotten waits for 12 hours
		s.interval = 10 * time.Minute
		s.ticksFor(13*time.Hour, time.Hour, route)
	}
}

// untilDead ticks, with other messages passing, until one is dead-lettered. It returns the reason.
func (s *schedule) untilDead(route poller.Route, lifetime time.Duration) string {
	for born := -lifetime; s.dead.Len() == 0; s.trickle(1) {
		if s.age() > 2*day {
			s.Fatal("nothing is dead-lettered after two days")
		}
		if s.age()-born >= lifetime {
			born = s.age()
			s.start(route)
		}
	}
	equal(s, "dead letters", bodiesIn(s.dead), []string{"0"})
	return reasonOf(s, s.dead.Messages()[0]).Error
}

func failsFirst(err error) poller.Handler {
	return answers(func(m poller.Message) error {
		if numberOf(m) == 0 {
			return err
		}
		return nil
	})
}

func TestMessageIsRejectedWithItsReasonAfterItsPeriod(t *testing.T) {
	t.Parallel()
	for name, err := range map[string]error{"failing": errBoom, "refused": errRefused, "asking to wait": errors.Join(errBoom, poller.RetryAfter(time.Minute))} {
		for _, lifetime := range []time.Duration{day, time.Hour} {
			t.Run(fmt.Sprint(name, ", a new process every ", lifetime), func(t *testing.T) {
				t.Parallel()
				onSchedule(t, []queueKind{oldestFirst, fifoWide}, 3, func(s *schedule) {
					why := s.untilDead(poller.Route{RetryFor: 5 * time.Hour, Handler: failsFirst(err)}, lifetime)
					errorHas(s, errors.New(why), "boom")
					measured(s, "its age", s.age(), 5*time.Hour, 5*time.Hour+20*time.Minute)
				})
			})
		}
	}
}

func TestPermanentFailureDoesNotWaitForThePeriod(t *testing.T) {
	onSchedule(t, []queueKind{oldestFirst}, 3, func(s *schedule) {
		s.untilDead(poller.Route{RetryFor: day, Handler: failsFirst(poller.Permanent(errBoom))}, day)
		equal(s, "ticks", len(s.reports), 1)
	})
}

func TestOverdueMessagesOutlastATargetThatIsDown(t *testing.T) {
	t.Parallel()
	onSchedule(t, unlessLong(shuffled, fifoOf20), 3, func(s *schedule) {
		s.send(50)
		s.start(poller.Route{RetryFor: time.Hour, Handler: s.failsUntil(3*time.Hour, errRefused)})
		s.ticks(181)
		equal(s, "delivered", s.succeeded(), 50)
	})
}

func TestMessageIsRejectedBeforeItExpires(t *testing.T) {
	t.Parallel()
	kinds := []queueKind{
		{"standard", pollertest.QueueConfig{Name: "jobs", Retention: 2 * time.Hour}, 0},
		{"FIFO", pollertest.QueueConfig{Name: "jobs.fifo", Retention: 2 * time.Hour}, 5},
	}
	onSchedule(t, kinds, 1000, func(s *schedule) {
		s.send(30)
		s.start(poller.Route{RetryFor: day, Handler: s.failsUntil(day, errRefused)})
		s.ticks(110)
		equal(s, "dead letters ten minutes before", s.dead.Len(), 0)
		s.ticks(10)
		equal(s, "dead letters", s.dead.Len(), 30)
		for _, m := range s.dead.Messages() {
			errorHas(s, errors.New(reasonOf(s, m).Error), "boom")
		}
	})
}

func TestMessageRefusedForAnHourWhileOthersPassHasFailed(t *testing.T) {
	t.Parallel()
	onSchedule(t, []queueKind{oldestFirst, fifoWide}, 3, func(s *schedule) {
		s.untilDead(poller.Route{Handler: failsFirst(errRefused)}, day)
		measured(s, "its age", s.age(), time.Hour, 90*time.Minute)
	})
}

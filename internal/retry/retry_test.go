package retry

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/poller/poller/internal/harness/seeded"
	"github.com/poller/poller/internal/queue"
)

const (
	second, minute, hour, day = time.Second, time.Minute, time.Hour, 24 * time.Hour
	// cover is that of a run every minute.
	cover = 150 * second
)

func policy(period time.Duration, maxReceives int) Policy {
	return Policy{For: period, Delay: 10 * second, Interval: minute, MaxReceives: maxReceives}
}

// near allows for the rounding of floats.
func near(got, want time.Duration) bool { return (got - want).Abs() < second }

func TestBackoffDoublesUpToItsBound(t *testing.T) {
	for attempt, least := range map[int]time.Duration{0: 10 * second, 1: 10 * second, 2: 20 * second, 7: 640 * second, 8: MaxBackoff, 1000: MaxBackoff} {
		if got := Backoff(10*second, attempt, "id"); got < least || got > min(least+least/5, MaxBackoff) {
			t.Errorf("attempt %d: got %v, want %v and up to a fifth more", attempt, got, least)
		}
	}
	if Backoff(minute, 1, "a") == Backoff(minute, 1, "b") {
		t.Error("two messages return together")
	}
}

func TestBacklogWithFewReceivesDoesNotReturnAtOnce(t *testing.T) {
	p, m := policy(0, 5), Message{Receives: 4, Age: 5 * hour}
	first, last := p.Waiting(m, 0), p.Waiting(m, 10*minute)
	if first != p.Spread(m) || first-last != 10*minute {
		t.Errorf("hidden for %v and %v, with a spread of %v", first, last, p.Spread(m))
	}
}

func TestCoverOutlastsAMissedTick(t *testing.T) {
	for interval, want := range map[time.Duration]time.Duration{0: cover, minute: cover, 2 * minute: 5 * minute, hour: MaxBackoff} {
		if got := (Policy{Interval: interval}).Cover(); got != want {
			t.Errorf("a run every %v: got %v, want %v", interval, got, want)
		}
	}
}

func TestSpreadPutsTheLastReceiveAtThePeriodsEnd(t *testing.T) {
	for name, c := range map[string]struct {
		Policy
		Message
		want time.Duration
	}{
		"gaps that double":         {policy(8*hour, 5), Message{Receives: 2, Age: hour}, hour},
		"one gap left":             {policy(8*hour, 5), Message{Receives: 4, Age: hour}, 7 * hour},
		"no receive left":          {policy(8*hour, 5), Message{Receives: 5, Age: hour}, 7 * hour},
		"a later gap cannot do it": {policy(20*hour, 3), Message{Receives: 1}, 20*hour - queue.MaxHold},
		"nor can this one":         {policy(7*day, 3), Message{Receives: 1}, queue.MaxHold},
		"no period":                {policy(0, 3), Message{Receives: 2, Age: minute}, 10 * minute},
		"it expires first":         {policy(8*hour, 5), Message{Receives: 4, Age: hour, Left: hour}, hour - cover},
		"no period, a day to live": {policy(0, 5), Message{Receives: 4, Age: 4 * hour, Left: 20 * hour}, 8 * hour},
		"a period below the delay": {policy(second, 5), Message{Receives: 1}, 0},
		"the period is over":       {policy(hour, 5), Message{Receives: 2, Age: 2 * hour}, 0},
		"no dead-letter queue":     {policy(8*hour, 0), Message{Receives: 2, Age: hour}, 0},
	} {
		if got := c.Spread(c.Message); !near(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestLeastIsWhatLaterReceivesCannotCover(t *testing.T) {
	for name, c := range map[string]struct {
		Policy
		Message
		want time.Duration
	}{
		"receives to spare":    {policy(day, 5), Message{Receives: 1}, 0},
		"one left":             {policy(day, 5), Message{Receives: 4, Age: 10 * hour}, 14*hour - queue.MaxHold},
		"none left":            {policy(day, 5), Message{Receives: 5, Age: 20 * hour}, 4 * hour},
		"out of reach":         {policy(7*day, 3), Message{Receives: 1}, 0},
		"out of reach, later":  {policy(7*day, 3), Message{Receives: 2, Age: hour}, queue.MaxHold - hour},
		"more than SQS allows": {policy(day, 1), Message{Receives: 1}, queue.MaxHold},
		"it expires first":     {policy(day, 1), Message{Receives: 1, Left: hour}, hour - cover},
		"no period":            {policy(0, 1), Message{Receives: 1}, 0},
		"no dead-letter queue": {policy(day, 0), Message{Receives: 1}, 0},
	} {
		if got := c.Least(c.Message); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestKeptGrowsWithAgeAndOutlastsTheRest(t *testing.T) {
	for name, c := range map[string]struct {
		Message
		rest, want time.Duration
	}{
		"new":             {Message{}, 0, cover},
		"resting":         {Message{}, minute, minute + cover},
		"older":           {Message{Age: 10 * minute}, 0, 10 * minute},
		"old":             {Message{Age: day}, 0, MaxBackoff},
		"a long rest":     {Message{}, hour, hour + cover},
		"the longest":     {Message{}, queue.MaxVisibility, queue.MaxHold},
		"soon to expire":  {Message{Age: day, Left: 10 * minute}, 0, 10*minute - cover},
		"about to expire": {Message{Age: day, Left: minute}, 0, cover},
	} {
		if got := policy(0, 0).Kept(c.Message, c.rest); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestOnlyAMessageInTroubleIsSpread(t *testing.T) {
	p, m := policy(8*hour, 5), Message{Receives: 2, Age: hour}
	if untried, kept := p.Untried(m, 0), p.Kept(m, 0); untried != MaxBackoff || !near(kept, hour) {
		t.Errorf("hidden for %v untried and %v in trouble, want %v and %v", untried, kept, MaxBackoff, hour)
	}
	m.Receives = 5
	if got := p.Untried(m, 0); got != 7*hour {
		t.Errorf("untried on its last receive: got %v, want the rest of the period", got)
	}
}

func TestMessageReturnsEarlyOnlyWithAReceiveToSpare(t *testing.T) {
	for name, c := range map[string]struct {
		Policy
		receives             int
		ordinarily, inOutage bool
	}{
		"two left":                  {policy(0, 3), 1, true, true},
		"one left":                  {policy(0, 3), 2, false, true},
		"none left":                 {policy(0, 3), 3, false, false},
		"the period needs them all": {policy(2*day, 5), 3, false, false},
		"the period needs more":     {policy(3*day, 3), 1, false, false},
		"no dead-letter queue":      {policy(day, 0), 1000, true, true},
	} {
		m := Message{Receives: c.receives}
		if ordinarily, inOutage := c.MayReturnEarly(m, false), c.MayReturnEarly(m, true); ordinarily != c.ordinarily || inOutage != c.inOutage {
			t.Errorf("%s: got %t, and %t in an outage", name, ordinarily, inOutage)
		}
	}
}

func TestOnlyAPeriodThatWasSetGivesAMessageUp(t *testing.T) {
	for _, c := range []struct {
		period time.Duration
		Message
		overdue, expires bool
	}{
		{hour, Message{Age: hour - 1}, false, false},
		{hour, Message{Age: hour}, true, false},
		{hour, Message{Left: minute + cover}, false, true},
		{hour, Message{Left: minute + cover + 1}, false, false},
		{0, Message{Age: 2 * day, Left: second}, false, false},
	} {
		if p := policy(c.period, 5); p.Overdue(c.Message) != c.overdue || p.Expires(c.Message, minute) != c.expires {
			t.Errorf("%+v: overdue is %t and expires %t", c, p.Overdue(c.Message), p.Expires(c.Message, minute))
		}
	}
}

func TestOutageLastsUntilTheLastReceive(t *testing.T) {
	for _, c := range []struct {
		Policy
		retention, covered, late time.Duration
	}{
		{policy(day, 0), 0, 0, 0},
		{policy(day, 1), 0, 0, 0},
		{policy(0, 3), 0, 11 * cover, 10 * cover},
		{policy(day, 3), 0, 2 * queue.MaxHold, queue.MaxHold},
		{policy(day, 5), 4 * day, day, queue.MaxHold},
		{policy(day, 2), hour, hour - cover, hour - cover},
		{policy(0, 1000), 4 * day, 4*day - cover, MaxBackoff},
	} {
		if covered, late := c.Outage(c.retention); !near(covered, c.covered) || !near(late, c.late) {
			t.Errorf("%+v: covers %v, and is %v late", c, covered, late)
		}
	}
}

// drawDuration draws a unit first, so that days are as likely as seconds.
func drawDuration(t *rapid.T, name string, least, most time.Duration) time.Duration {
	unit := rapid.SampledFrom([]time.Duration{second, minute, hour, day}).Draw(t, name+"'s unit")
	return min(max(unit*time.Duration(rapid.IntRange(1, 60).Draw(t, name)), least), most)
}

// drawPolicy has a period from 1s to longest, or none if that is 0.
func drawPolicy(t *rapid.T, longest time.Duration) Policy {
	return Policy{
		For:         drawDuration(t, "For", second, longest),
		Delay:       drawDuration(t, "Delay", second, MaxBackoff),
		Interval:    drawDuration(t, "Interval", second, day),
		MaxReceives: rapid.OneOf(rapid.IntRange(1, 10), rapid.IntRange(1, 1000)).Draw(t, "MaxReceives"),
	}
}

// play fails each receive of a message, and hides it for as long as hide says. It
// returns the message's age when it runs out of receives, or expires.
func play(p Policy, retention time.Duration, hide func(Message) time.Duration) (age time.Duration) {
	for receives := 1; receives <= p.MaxReceives && (retention == 0 || age < retention); receives++ {
		age += hide(Message{Receives: receives, Age: age, Left: max(retention-age, 0)})
	}
	return age
}

func TestReceivesLastThePeriodAtTwelveHoursEach(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		p := drawPolicy(t, 14*day)
		want := min(p.For, time.Duration(p.MaxReceives)*queue.MaxHold)
		for name, hide := range map[string]func(Message) time.Duration{
			"Kept":   func(m Message) time.Duration { return p.Kept(m, 0) },
			"Spread": func(m Message) time.Duration { return max(p.Spread(m), Backoff(p.Delay, m.Receives, "id")) },
		} {
			if got := play(p, 0, hide); got < want-second {
				t.Fatalf("with %s, the receives of %+v last %v, want %v", name, p, got, want)
			}
		}
		// Least holds up untried messages too, so it counts on no more than the gaps between receives.
		want = min(p.For, time.Duration(max(p.MaxReceives-1, 1))*queue.MaxHold)
		if got := play(p, 0, p.Least); got < want-second {
			t.Fatalf("with Least, the receives of %+v last %v, want %v", p, got, want)
		}
	})
}

// SQS moves a message only at the receive after its last, and with no period nothing rejects it.
func TestWithNoPeriodAMessageIsDeadLetteredWellBeforeItExpires(t *testing.T) {
	for _, retention := range []time.Duration{6 * hour, day, day + minute, 4 * day} {
		for maxReceives := 1; maxReceives <= 10; maxReceives++ {
			p := policy(0, maxReceives)
			if age := play(p, retention, func(m Message) time.Duration { return p.Kept(m, 0) }); age > retention*3/4 {
				t.Errorf("%d receives last %v of %v", maxReceives, age, retention)
			}
		}
	}
}

func TestLastReceiveComesNoSoonerThanThePeriodsEnd(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		p, retention := drawPolicy(t, 14*day), drawDuration(t, "retention", minute, 14*day)
		want := min(p.For, time.Duration(p.MaxReceives-1)*queue.MaxHold, retention-max(p.Cover(), p.Interval*3/2))
		if covered, late := p.Outage(retention); covered < want-second || covered >= retention || late > min(covered, queue.MaxHold) {
			t.Fatalf("%+v covers %v of %v and is %v late, want %v covered", p, covered, retention, late, want)
		}
	})
}

func TestWithNoPeriodAMessageIsHiddenAtMostTenTimesItsAge(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		p := drawPolicy(t, 0)
		play(p, 0, func(m Message) time.Duration {
			hide := p.Kept(m, 0)
			if hide > max(10*max(m.Age, p.Delay), p.Cover()) {
				t.Fatalf("%+v hides %+v for %v", p, m, hide)
			}
			return hide
		})
	})
}

// A thousand usual backoffs are ten days, so a longer period needs longer gaps.
func TestWithAThousandReceivesNoMessageIsVeryLate(t *testing.T) {
	for longest, most := range map[time.Duration]time.Duration{0: MaxBackoff, 7 * day: MaxBackoff, 10 * day: 18 * minute, 14 * day: 45 * minute} {
		seeded.Check(t, func(t *rapid.T) {
			p := drawPolicy(t, longest)
			p.MaxReceives = 1000
			if _, late := p.Outage(14 * day); late > most {
				t.Fatalf("%+v hides for %v, want at most %v", p, late, most)
			}
		})
	}
}

func TestMessageReturnsInTimeForATryBeforeItExpires(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		p := drawPolicy(t, rapid.SampledFrom([]time.Duration{0, 14 * day}).Draw(t, "longest"))
		m := Message{
			Receives: rapid.IntRange(1, p.MaxReceives+1).Draw(t, "Receives"),
			Age:      drawDuration(t, "Age", 0, 14*day) - second, Left: drawDuration(t, "Left", second, 14*day),
		}
		rest, latest := drawDuration(t, "rest", 0, queue.MaxHold)-second, max(m.Left-p.Cover(), 0)
		if least, spread := p.Least(m), p.Spread(m); min(least, spread) < 0 || max(least, spread) > min(latest+second, queue.MaxHold) {
			t.Fatalf("%+v hides %+v for at least %v, and spreads by %v", p, m, least, spread)
		}
		// A kept message stays hidden for its rest and for Cover, whatever it has left.
		floor := max(rest, p.Cover())
		if kept := p.Kept(m, rest); kept < floor || kept > min(max(latest+second, floor), queue.MaxHold) {
			t.Fatalf("%+v keeps %+v for %v, with a rest of %v", p, m, kept, rest)
		}
	})
}

func TestLongBackoffEndsWithinThePeriodAndTheRetention(t *testing.T) {
	for name, c := range map[string]struct {
		period time.Duration
		m      Message
		want   time.Duration
	}{
		"with neither":    {0, Message{Age: day}, 3 * hour},
		"in the period":   {2 * hour, Message{Age: hour}, hour},
		"past the period": {hour, Message{Age: 2 * hour}, 3 * hour},
		"near its expiry": {0, Message{Left: hour}, hour - cover},
	} {
		if got := policy(c.period, 0).Within(c.m, 3*hour); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

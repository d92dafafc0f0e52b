package settings

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/poller/poller/internal/harness/seeded"
)

// typed joins words as someone might: with or without spaces, in either case.
func typed(t *rapid.T, words ...string) string {
	space := rapid.SampledFrom([]string{"", " ", "  ", "\t"})
	var text strings.Builder
	for _, word := range words {
		if rapid.Bool().Draw(t, "upper") {
			word = strings.ToUpper(word)
		}
		text.WriteString(space.Draw(t, "space") + word)
	}
	return text.String() + space.Draw(t, "space")
}

func drawDuration(t *rapid.T) (words []string, sum time.Duration) {
	units := map[string]time.Duration{"h": time.Hour, "m": time.Minute, "s": time.Second, "ms": time.Millisecond}
	for _, unit := range rapid.SliceOfN(rapid.SampledFrom([]string{"h", "m", "s", "ms"}), 1, 4).Draw(t, "units") {
		n := rapid.IntRange(1, 9999).Draw(t, "n")
		words, sum = append(words, fmt.Sprint(n), unit), sum+time.Duration(n)*units[unit]
	}
	return words, sum
}

func TestADurationIsTheSumOfItsPartsHoweverTyped(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		words, want := drawDuration(t)
		for _, text := range []string{typed(t, words...), spell(want)} {
			if got, err := ParseDuration(text); got != want || err != nil {
				t.Fatalf("%q gave %v, %v; want %v", text, got, err, want)
			}
		}
		if text := typed(t, words[:len(words)-1]...); parses(ParseDuration)(text) == nil {
			t.Fatalf("%q passed without its last unit", text)
		}
	})
}

func TestARatesSpacingIsTheClosestThatDoesNotPassIt(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		period, per := drawDuration(t)
		if rapid.Bool().Draw(t, "named") {
			name := rapid.SampledFrom(slices.Sorted(maps.Keys(periods))).Draw(t, "period")
			period, per = []string{name}, periods[name]
		}
		n := rapid.IntRange(1, 1<<31-1).Draw(t, "messages")
		text := typed(t, append([]string{fmt.Sprint(n), "/"}, period...)...)
		got, err := ParseRate(text)
		if got != (Rate{n, per}) || err != nil {
			t.Fatalf("%q gave %v, %v", text, got, err)
		}
		if spacing := got.Spacing(); spacing*time.Duration(n) < per || (spacing-1)*time.Duration(n) >= per {
			t.Fatalf("%q has the spacing %v", text, spacing)
		}
	})
}

func TestHoursAndTheirReverseShareEveryMoment(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		from := rapid.IntRange(0, minutesPerDay-1).Draw(t, "from")
		open := rapid.IntRange(1, minutesPerDay-1).Draw(t, "open")
		zone := rapid.SampledFrom([]string{"UTC", "Europe/Berlin", "Asia/Kathmandu", "Australia/Lord_Howe", "America/St_Johns"}).Draw(t, "zone")
		parse := func(from, to int) Hours {
			hours, err := ParseHours(typed(t, fmt.Sprintf("%d:%02d", from/60, from%60), "-", fmt.Sprintf("%02d:%02d", to/60, to%60)) + " " + zone)
			if err != nil {
				t.Fatal(err)
			}
			return hours
		}
		to := (from + open) % minutesPerDay
		hours, reverse := parse(from, to), parse(to, from)
		if want := time.Duration(minutesPerDay-open) * time.Minute; hours.Pause() != want {
			t.Fatalf("the pause is %v, want %v", hours.Pause(), want)
		}
		at := time.Unix(rapid.Int64Range(1.7e9, 2e9).Draw(t, "at"), 0)
		if hours.Open(at) == reverse.Open(at) {
			t.Fatalf("at %v, both or neither is open", at)
		}
		if closes := hours.Close(at); !reverse.Open(closes) || hours.Open(at) && !hours.Open(closes.Add(-time.Nanosecond)) {
			t.Fatalf("from %v it closes at %v, which is not when its reverse opens", at, closes)
		}
	})
}

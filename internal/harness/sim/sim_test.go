package sim

import (
	"flag"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"
)

const usualHistories = 500

var (
	histories     = flag.Int("histories", usualHistories, "how many histories to play")
	firstSeed     = flag.Int("seed", 1, "the first history's seed, from 1; the others count up from it")
	replays       = flag.Int("replays", 100, "how many histories to play twice")
	shrinking     = flag.Bool("shrink", true, "stop at the first violation and shrink it; if false, list them all")
	timelineLines = flag.Int("lines", 150, "how many lines of a timeline to print")
)

func TestPromisesHoldInEveryHistory(t *testing.T) {
	reached, excused := map[string]int{}, excuses{}
	for seed := *firstSeed; seed < *firstSeed+*histories; seed++ {
		// As a subtest, the seed is named by a timeout too, and under -v by a crash.
		passed := t.Run(strconv.Itoa(seed), func(t *testing.T) {
			h := simulate(t, scenarios.Example(seed))
			h.tally(reached)
			excused.add(h)
			for _, v := range h.firstOfEachRule() {
				t.Errorf("seed %d breaks %v", seed, v)
			}
			if t.Failed() && *shrinking {
				h = shrink(t, seed, h)
				t.Fatalf("to repeat: go test ./internal/harness/sim -run EveryHistory -histories 1 -seed %d\nshrunk: %v\n%v\n%s",
					seed, h.firstOfEachRule(), h.scenario, h.timeline())
			}
		})
		if !passed && *shrinking {
			return
		}
	}
	t.Logf("%d histories reached %v", *histories, reached)
	excused.check(t, reached["mix"])
	if *firstSeed == 1 && *histories >= usualHistories {
		checkTally(t, reached, *histories)
	}
}

func TestSeedFixesItsHistory(t *testing.T) {
	var differ []int
	for seed := *firstSeed; seed < *firstSeed+*replays; seed++ {
		s := scenarios.Example(seed)
		first, second := simulate(t, s).lines(), simulate(t, s).lines()
		for i := range max(len(first), len(second)) {
			if a, b := first[i:min(i+1, len(first))], second[i:min(i+1, len(second))]; !slices.Equal(a, b) {
				differ = append(differ, seed)
				t.Logf("seed %d parts at\n%v%v", seed, a, b)
				break
			}
		}
	}
	if t.Logf("%d of %d seeds played differently the second time: %v", len(differ), *replays, differ); 100*len(differ) > *replays {
		t.Error("want at most one in a hundred")
	}
}

// simulate plays and checks a scenario. A goroutine that never ends fails it too.
func simulate(t *testing.T, s scenario) (h *history) {
	synctest.Test(t, func(*testing.T) { h = play(s) })
	h.check()
	return h
}

func (h *history) firstOfEachRule() []violation {
	seen := map[string]bool{}
	return filter(h.violations, func(v violation) bool {
		first := !seen[v.rule]
		seen[v.rule] = true
		return first
	})
}

// shrink returns the history of the simplest scenario that rapid finds to break the same rule.
func shrink(t *testing.T, seed int, h *history) *history {
	for name, value := range map[string]string{"seed": strconv.Itoa(seed), "checks": "1", "nofailfile": "true"} {
		if err := flag.Set("rapid."+name, value); err != nil {
			t.Fatal(err)
		}
	}
	rule := h.violations[0].rule
	// rapid needs the same verdict each time, which a race would not give.
	broken := map[string]*history{h.String(): h}
	rapid.Check(quiet{t}, func(rt *rapid.T) {
		s := scenarios.Draw(rt, "scenario")
		key := s.String()
		for try := 0; try < 2 && broken[key] == nil; try++ {
			if played := simulate(t, s); len(filter(played.violations, func(v violation) bool { return v.rule == rule })) > 0 {
				broken[key] = played
			}
		}
		if broken[key] != nil {
			h = broken[key]
			rt.FailNow()
		}
	})
	return h
}

// quiet drops rapid's own account of a failure, which lists every draw.
type quiet struct{ rapid.TB }

func (quiet) Log(...any)            {}
func (quiet) Logf(string, ...any)   {}
func (quiet) Errorf(string, ...any) {}
func (quiet) FailNow()              {}
func (quiet) Failed() bool          { return false }

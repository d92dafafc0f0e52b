//go:build integration

package filter_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/poller/poller/internal/filter"
)

var (
	rulerJars     = flag.String("ruler.jars", "../../.tools/event-ruler", "where scripts/tools.sh put event-ruler")
	rulerPatterns = flag.Int("ruler.patterns", 10_000, "how many patterns to draw")
)

func TestAgreesWithEventRuler(t *testing.T) {
	const bodiesEach = 10
	d := newDrawer(1)
	d.faulty = true
	patterns, bodies := make([]string, *rulerPatterns), make([][]string, *rulerPatterns)
	var input strings.Builder
	for i := range patterns {
		d.longestList = 1 + i%2
		for patterns[i] == "" || tripsRuler(patterns[i], d.longestList) {
			patterns[i] = `{"body":` + d.pattern(i%3) + `}`
		}
		input.WriteString(patterns[i])
		for range bodiesEach {
			body := d.body(i % 4)
			bodies[i] = append(bodies[i], body)
			fmt.Fprintf(&input, "\t{\"body\":%s}", body)
		}
		input.WriteByte('\n')
	}
	java := exec.CommandContext(t.Context(), "java", "-cp", *rulerJars+"/*", "testdata/Verdicts.java")
	java.Stdin, java.Stderr = strings.NewReader(input.String()), os.Stderr
	output, err := java.Output()
	verdicts := strings.Fields(string(output))
	if err != nil || len(verdicts) != len(patterns) {
		t.Fatalf("event-ruler judged %d of %d patterns: %v; has scripts/tools.sh installed it?", len(verdicts), len(patterns), err)
	}

	var refused, matched, differ int
	for i, want := range verdicts {
		got := verdict(patterns[i], bodies[i])
		if got != want {
			t.Errorf("%s: got %s, and event-ruler %s, on\n%s", patterns[i], got, want, strings.Join(bodies[i], "\n"))
			if differ++; differ == 10 {
				t.FailNow()
			}
		}
		refused += strings.Count(got, "refused")
		matched += strings.Count(got, "1")
	}
	pairs := (len(patterns) - refused) * bodiesEach
	t.Logf("both refused %d of %d patterns, and matched %d of %d bodies", refused, len(patterns), matched, pairs)
	if refused == 0 || matched < pairs/10 || matched > pairs*9/10 {
		t.Error("the draws are too one-sided to show much")
	}
}

// verdict answers as testdata/Verdicts.java does.
func verdict(pattern string, bodies []string) string {
	f, err := filter.Parse(pattern)
	if err != nil {
		return "refused"
	}
	digits := bytes.Repeat([]byte("0"), len(bodies))
	for i, body := range bodies {
		if f.Match(filter.Message{Body: body}) {
			digits[i] = '1'
		}
	}
	return string(digits)
}

// tripsRuler spots patterns on which event-ruler 2.1.0 may contradict itself,
// so that a list matches more, or less, than its items do one by one: a wildcard
// beside anything-but or ignore-case, and several items in a list near a wildcard or $or.
// TestAListMatchesWhatAnItemMatches covers them instead.
func tripsRuler(pattern string, longestList int) bool {
	count := func(part string) int { return strings.Count(pattern, part) }
	exclusions := count("anything-but")
	if count("wildcard") == 1 {
		exclusions -= count(`"anything-but":{"wildcard"`)
	}
	return count("wildcard") > 0 && exclusions+count("ignore-case") > 0 || count("wildcard")+count("$or") > 0 && longestList > 1
}

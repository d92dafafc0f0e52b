package main

import (
	"fmt"
	"math"
	"path/filepath"
)

// baselineSteps build the baseline revision's programs, from a copy in source.
func (b *bench) baselineSteps(source string) [][]string {
	archive, out := filepath.Join(source, "source.tar"), b.program(baseline.dir)+"/"
	return [][]string{
		{"git", "-C", "..", "archive", "--output", archive, "--end-of-options", b.baseline},
		{"tar", "-C", source, "-xf", archive},
		{"go", "build", "-C", source, "-tags", lambdaTags, "-o", out, "./cmd/poller"},
		{"go", "build", "-C", filepath.Join(source, "bench"), "-o", out, "./consumers/library"},
	}
}

// A change is one figure of the poller beside the baseline's.
type change struct {
	what, before, after string
	ratio               float64
}

// noteChange keeps a figure's medians and ranges, if both sides ran.
func noteChange[Run any](b *bench, what string, before, after []Run, figure func(Run) float64, decimals int) {
	show := func(runs []Run) string {
		text := fixed(median(runs, figure), decimals)
		if len(runs) > 1 {
			text += fmt.Sprintf(" (%s to %s)", fixed(lowest(runs, figure), decimals), fixed(worst(runs, figure), decimals))
		}
		return text
	}
	if ratio := median(after, figure) / median(before, figure); !math.IsNaN(ratio) {
		b.changes = append(b.changes, change{what, show(before), show(after), ratio})
	}
}

// printChanges has the baseline's only table: the others are of the present.
func (b *bench) printChanges() {
	if len(b.changes) == 0 {
		return
	}
	b.heading("Beside " + b.baseline)
	b.header("Figure", b.baseline, "poller", "Ratio")
	for _, c := range b.changes {
		b.row(c.what, c.before, c.after, fixed(c.ratio, 3))
	}
	b.endTable()
}

package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// A verdict is one target, held against its figure.
type verdict struct {
	what     string
	figure   float64 // NaN if what it needs was not run
	relation relation
	bound    float64
	decimals int
}

type relation string

const (
	atLeast relation = "≥"
	atMost  relation = "≤"
	under   relation = "<"
)

func (v verdict) outcome() string {
	switch {
	case math.IsNaN(v.figure):
		return "not measured"
	case v.relation == atLeast && v.figure >= v.bound,
		v.relation == atMost && v.figure <= v.bound,
		v.relation == under && v.figure < v.bound:
		return "met"
	}
	return fmt.Sprintf("**missed** by %.*f", v.decimals, math.Abs(v.figure-v.bound))
}

func (b *bench) judge(what string, figure float64, r relation, bound float64, decimals int) {
	b.verdicts = append(b.verdicts, verdict{what, figure, r, bound, decimals})
}

func (b *bench) printVerdicts() {
	heading("Targets")
	header("Target", "Bound", "Measured", "Result")
	for _, v := range b.verdicts {
		row(v.what, fmt.Sprintf("%s %g", v.relation, v.bound), fixed(v.figure, v.decimals), v.outcome())
	}
}

func heading(text string) { fmt.Printf("## %s\n\n", text) }

func paragraph(format string, args ...any) { fmt.Printf(format+"\n\n", args...) }

// header starts a table whose first column is text and whose others are figures.
func header(names ...string) {
	row(names...)
	fmt.Println("|---" + strings.Repeat("|--:", len(names)-1) + "|")
}

func row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func endTable() { fmt.Println() }

func fixed(figure float64, decimals int) string {
	if math.IsNaN(figure) {
		return "–"
	}
	return strconv.FormatFloat(figure, 'f', decimals, 64)
}

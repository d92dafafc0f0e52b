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

// verdicts are those of the suites so far.
type verdicts []verdict

func (all *verdicts) judge(what string, figure float64, r relation, bound float64, decimals int) {
	*all = append(*all, verdict{what, figure, r, bound, decimals})
}

func (all *verdicts) print(m *markdown) {
	m.heading("Targets")
	m.header("Target", "Bound", "Measured", "Result")
	for _, v := range *all {
		m.row(v.what, fmt.Sprintf("%s %g", v.relation, v.bound), fixed(v.figure, v.decimals), v.outcome())
	}
	m.endTable()
}

// markdown gathers the section that is being written.
type markdown struct{ text strings.Builder }

func (m *markdown) line(format string, args ...any) { fmt.Fprintf(&m.text, format+"\n", args...) }

func (m *markdown) heading(text string) { m.paragraph("## %s", text) }

func (m *markdown) paragraph(format string, args ...any) { m.line(format+"\n", args...) }

// header starts a table whose first column is text and whose others are figures.
func (m *markdown) header(names ...string) {
	m.row(names...)
	m.line("|---%s|", strings.Repeat("|--:", len(names)-1))
}

func (m *markdown) row(cells ...string) { m.line("| %s |", strings.Join(cells, " | ")) }

func (m *markdown) endTable() { m.line("") }

// flush prints the section, returns it, and starts the next.
func (m *markdown) flush() string {
	section := m.text.String()
	m.text.Reset()
	fmt.Print(section)
	return section
}

func fixed(figure float64, decimals int) string {
	if math.IsNaN(figure) {
		return "–"
	}
	return strconv.FormatFloat(figure, 'f', decimals, 64)
}

package main

import (
	"bytes"
	"fmt"
	"html"
	"math"
)

const barChartFile = "performance.svg"

// The chart's layout, in pixels.
const (
	chartWidth  = 820
	chartMargin = 20
	labelsEnd   = 180
	barHeight   = 12
	rowHeight   = 18
	barsWidth   = 190
)

// The chart has its own background, so it is legible on a page of either shade.
const chartStyle = `<style>
text { font: 12px system-ui, "Segoe UI", Helvetica, Arial, sans-serif; fill: #1f2328 }
.strong { font-weight: bold } .card { fill: #ffffff } .ours { fill: #0969da } .peer { fill: #9aa4af } .fault { fill: #cf222e }
.grid { stroke: #9aa4af; stroke-opacity: 0.35 } .trend { fill: none; stroke: #4493f8; stroke-width: 2 }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .card { fill: #0d1117 } .ours { fill: #4493f8 } .peer { fill: #656c76 } .fault { fill: #ff7b72 }
}
</style>
`

// A column is one figure's bars.
type column struct {
	title    string
	x        int
	full     float64 // the longest bar's figure
	decimals int
	figure   func(drain) float64
}

// newColumns gives each figure one scale, over all workloads.
func newColumns(comparisons []comparison[drain]) []column {
	columns := []column{
		{title: "Utilisation (more is better)", x: 190, decimals: 2, figure: drain.utilisation},
		{title: "Requests a message (fewer is better)", x: 450, decimals: 3, figure: drain.requestsEach},
	}
	for _, c := range comparisons {
		for _, runs := range c.shown() {
			for i, col := range columns {
				if figure := median(runs, col.figure); figure > col.full {
					columns[i].full = figure
				}
			}
		}
	}
	return columns
}

// barChart draws a block of bars for each workload.
func barChart(comparisons []comparison[drain]) []byte {
	svg := canvas{columns: newColumns(comparisons)}
	y := chartMargin + barHeight
	for _, col := range svg.columns {
		svg.text(col.x, y, "start", "strong", col.title)
	}
	for _, c := range comparisons {
		y += rowHeight * 3 / 2
		svg.text(chartMargin, y, "start", "strong", c.String())
		for consumer, runs := range c.shown() {
			if len(runs) > 0 {
				y += rowHeight
				svg.consumer(y, consumer, runs)
			}
		}
	}
	return svg.framed("Utilisation and SQS requests a message, for each consumer and workload", y+chartMargin)
}

func (svg *canvas) framed(title string, height int) []byte {
	const frame = `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img">
<title>%[3]s</title>
%[4]s<rect class="card" width="%[1]d" height="%[2]d" rx="8"/>
%[5]s</svg>
`
	return fmt.Appendf(nil, frame, chartWidth, height, html.EscapeString(title), chartStyle, svg.String())
}

type canvas struct {
	bytes.Buffer
	columns []column
}

func (svg *canvas) consumer(y int, c consumer, runs []drain) {
	fill, weight := "peer", "plain"
	if c.name == pollerName {
		fill, weight = "ours", "strong"
	}
	svg.text(labelsEnd, y, "end", weight, c.label())
	for _, col := range svg.columns {
		figure := median(runs, col.figure)
		width := int(math.Round(barsWidth * figure / col.full))
		fmt.Fprintf(svg, `<rect class=%q x="%d" y="%d" width="%d" height="%d"/>`+"\n", fill, col.x, y-barHeight+2, width, barHeight)
		svg.text(col.x+width+6, y, "start", weight, fixed(figure, col.decimals))
	}
	if worst(runs, drain.violations) > 0 {
		svg.text(chartWidth-chartMargin, y, "end", "fault", "breaks order")
	}
}

func (svg *canvas) text(x, y int, anchor, class, text string) {
	fmt.Fprintf(svg, `<text class=%q x="%d" y="%d" text-anchor=%q>%s</text>`+"\n", class, x, y, anchor, html.EscapeString(text))
}

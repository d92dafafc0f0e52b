package main

import (
	"cmp"
	"fmt"
	"image"
	"math"
	"slices"
)

const costChartFile = "cost-and-wait.svg"

// The cost chart's layout, in pixels, and its axis of waits, in seconds.
const (
	plotLeft, plotRight       = 60, 780
	plotHeight, panelHeight   = 240, 320
	labelHeight, pointRadius  = 14, 4
	shortestWait, longestWait = 0.01, 100
)

// A point is one consumer on the cost chart.
type point struct {
	consumer
	x, y int
}

// costChart draws a panel for each workload: a month's bill against the wait.
func costChart(comparisons []comparison[window]) []byte {
	var svg canvas
	for i, c := range comparisons {
		svg.costPanel(chartMargin+i*panelHeight, c)
	}
	return svg.framed("A month's bill against the 99th percentile wait, for each consumer on live traffic", chartMargin+len(comparisons)*panelHeight)
}

func waitX(seconds float64) int {
	share := math.Log(min(max(seconds, shortestWait), longestWait)/shortestWait) / math.Log(longestWait/shortestWait)
	return plotLeft + int(math.Round(share*(plotRight-plotLeft)))
}

func (svg *canvas) costPanel(top int, c comparison[window]) {
	const step = 10 // dollars between grid lines
	most := float64(step)
	for _, runs := range c.shown() {
		if dollars := median(runs, window.dollars); dollars > most {
			most = math.Ceil(dollars/step) * step
		}
	}
	bottom := top + 2*rowHeight + plotHeight
	dollarsY := func(dollars float64) int { return bottom - int(math.Round(dollars/most*plotHeight)) }

	svg.text(chartMargin, top+barHeight, "start", "strong", c.String()+". A month's bill against the 99th percentile wait")
	svg.text(plotRight-6, bottom-plotHeight+rowHeight, "end", "ours", "the poller, by POLLER_MAX_DELAY")
	for dollars := 0.0; dollars <= most; dollars += step {
		svg.gridLine(plotLeft, dollarsY(dollars), plotRight, dollarsY(dollars))
		svg.text(plotLeft-6, dollarsY(dollars)+4, "end", "plain", fmt.Sprintf("$%g", dollars))
	}
	for _, seconds := range []float64{shortestWait, 0.1, 1, 10, longestWait} {
		svg.gridLine(waitX(seconds), bottom-plotHeight, waitX(seconds), bottom)
		svg.text(waitX(seconds), bottom+rowHeight, "middle", "plain", fmt.Sprintf("%g s", seconds))
	}

	var points []point
	for consumer, runs := range c.shown() {
		if len(runs) > 0 {
			points = append(points, point{consumer, waitX(median(runs, window.longWait)), dollarsY(median(runs, window.dollars))})
		}
	}
	svg.plot(points)
}

// onTrend reports whether the point is the poller's, at some maximum delay.
func (p point) onTrend() bool { return p.name == pollerName || p.maxDelay != "" }

// plot joins the poller's points, and names each point where there is room.
func (svg *canvas) plot(points []point) {
	svg.WriteString(`<polyline class="trend" points="`)
	for _, p := range points {
		if p.onTrend() {
			fmt.Fprintf(svg, "%d,%d ", p.x, p.y)
		}
	}
	svg.WriteString("\"/>\n")

	var taken []image.Rectangle
	for _, p := range points {
		taken = append(taken, image.Rect(p.x, p.y, p.x, p.y).Inset(-pointRadius))
	}
	for _, p := range points {
		fill, weight := "peer", "plain"
		if p.onTrend() {
			fill, weight = "ours", "strong"
		}
		fmt.Fprintf(svg, `<circle class=%q cx="%d" cy="%d" r="%d"/>`+"\n", fill, p.x, p.y, pointRadius)
		if p.onTrend() { // these lie close together, so their names are short and below the line
			svg.text(p.x, p.y+rowHeight, "middle", weight, cmp.Or(p.maxDelay, "default"))
			continue
		}
		box := p.placeLabel(taken)
		taken = append(taken, box)
		x, anchor := box.Min.X, "start"
		if x < p.x {
			x, anchor = box.Max.X, "end"
		}
		svg.gridLine(p.x, p.y, x, box.Min.Y+labelHeight/2)
		svg.text(x, box.Max.Y-3, anchor, weight, p.label())
	}
}

// placeLabel returns the nearest free box beside or above the point.
func (p point) placeLabel(taken []image.Rectangle) image.Rectangle {
	const letterWidth, gap = 7, 3 * pointRadius
	width := letterWidth * len(p.label())
	for top := p.y - labelHeight/2; ; top -= labelHeight / 2 {
		for _, left := range []int{p.x + gap, p.x - gap - width} {
			box := image.Rect(left, top, left+width, top+labelHeight)
			if left >= plotLeft && box.Max.X <= chartWidth && !slices.ContainsFunc(taken, box.Overlaps) {
				return box
			}
		}
	}
}

func (svg *canvas) gridLine(x1, y1, x2, y2 int) {
	fmt.Fprintf(svg, `<line class="grid" x1="%d" y1="%d" x2="%d" y2="%d"/>`+"\n", x1, y1, x2, y2)
}

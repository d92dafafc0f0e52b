package main

import (
	"strings"
	"testing"
)

func TestCostShowsAMillionDeletesBecomingATenth(t *testing.T) {
	execute(t, nil, "cost", "--messages-per-day", "1000000").
		expect(t, 0, "delete requests                 1,000,000        100,800", "")
}

func TestCostTakesPricesAndSettings(t *testing.T) {
	got := execute(t, map[string]string{"POLLER_METRICS": "off"}, strings.Fields("cost --json --messages-per-day 1e6 --fifo --price-sqs-fifo 100 --price-lambda-gb-second 0 --price-lambda-requests 0")...)
	c := lastLine[comparison](t, got.stdout)
	if want := 30 * c.Batch.Daily.SQSRequests() / 1e6 * 100; c.Batch.Monthly.Total != want || want < 600 {
		t.Errorf("got %+v, want a total of %v", c.Batch.Monthly, want)
	}
}

func TestCostWarnsOfARunThatCannotKeepUp(t *testing.T) {
	execute(t, nil, "cost", "--messages-per-day", "1e6", "--handler-time", "2s").expect(t, 0, "total", "raise --concurrency")
}

func TestCostRefusesBadFigures(t *testing.T) {
	for args, want := range map[string]string{
		"":                                       "--messages-per-day: not set",
		"--messages-per-day 1,000":               "for --messages-per-day: must be a number",
		"--messages-per-day NaN":                 "for --messages-per-day: must be a number",
		"--messages-per-day 1 --price-sqs -1":    "for --price-sqs: must be a number",
		"--messages-per-day 1 --handler-time 50": "needs a unit",
		"--messages-per-day 1 --batch-size 11":   "--batch-size: must be from 1 to 10, not 11",
		"--messages-per-day 1 --wait-time 1.5s":  "--wait-time: must be whole seconds",
	} {
		execute(t, nil, strings.Fields("cost "+args)...).expect(t, exitUsage, "", want)
	}
}

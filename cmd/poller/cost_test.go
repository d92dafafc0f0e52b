package main

import (
	"math"
	"strings"
	"testing"
)

func TestCostShowsAMillionDeletesBecomingATenth(t *testing.T) {
	execute(t, nil, "cost", "--messages-per-day", "1000000").
		expect(t, 0, "delete requests                 1,000,000        100,", "")
}

func TestCostShowsWhatAShorterWaitCosts(t *testing.T) {
	estimateOf := func(env map[string]string, flags string) estimate {
		return lastLine[comparison](t, execute(t, env, strings.Fields("cost --json --messages-per-day 1e6 "+flags)...).stdout).Batch
	}
	usual, prompt := estimateOf(nil, ""), estimateOf(nil, "--max-delay 10s")
	if usual.Wait.Longest < 50 || prompt.Wait.Longest > 10 || prompt.Monthly.Total < 2*usual.Monthly.Total {
		t.Errorf("got %+v by default, and %+v within 10s", usual, prompt)
	}
	if got := estimateOf(map[string]string{"POLLER_MAX_DELAY": "10s"}, ""); got != prompt {
		t.Errorf("the variable gives %+v, and the flag %+v", got, prompt)
	}
}

func TestCostTakesPricesAndSettings(t *testing.T) {
	got := execute(t, map[string]string{"POLLER_METRICS": "off"}, strings.Fields("cost --json --messages-per-day 1e6 --fifo --price-sqs-fifo 100 --price-lambda-gb-second 0 --price-lambda-requests 0")...)
	c := lastLine[comparison](t, got.stdout)
	if want := 30 * c.Batch.Daily.SQSRequests() / 1e6 * 100; c.Batch.Monthly.Total != want || want < 600 {
		t.Errorf("got %+v, want a total of %v", c.Batch.Monthly, want)
	}
}

func TestCostCountsTheLimitTable(t *testing.T) {
	estimateOf := func(flags string) estimate {
		return lastLine[comparison](t, execute(t, nil, strings.Fields("cost --json --rate-limit 20/s "+flags)...).stdout).Batch
	}
	// A minute's 694 messages take 35 s at that rate: nine writes, and a last one.
	with, without := estimateOf("--messages-per-day 1e6 --limit-table limits"), estimateOf("--messages-per-day 1e6")
	const want = 30 * (14400*0.625 + 1440*0.125) / 1e6
	if with.Daily.TableWrites != 14400 || with.Daily.TableReads != 1440 || math.Abs(with.Monthly.Total-without.Monthly.Total-want) > 1e-9 || without.Monthly.Table != 0 {
		t.Errorf("got %+v with a table, and %+v without", with, without)
	}
	if idle := estimateOf("--messages-per-day 0 --limit-table limits"); idle.Monthly.Table != 0 {
		t.Errorf("an idle queue: got %+v", idle)
	}
	execute(t, nil, strings.Fields("cost --messages-per-day 1e6 --limit-table limits --price-table-writes 0 --price-table-reads 1000")...).
		expect(t, 0, "limit table                        $43.20", "")
}

func TestCostWarnsOfARunThatCannotKeepUp(t *testing.T) {
	execute(t, nil, "cost", "--messages-per-day", "1e6", "--handler-time", "2s").expect(t, 0, "ever longer", "raise --concurrency")
	execute(t, nil, strings.Fields("cost --messages-per-day 1e7 --fifo --groups 2")...).expect(t, 0, "ever longer", "more groups")
	execute(t, nil, strings.Fields("cost --messages-per-day 1e6 --rate-limit 10/s")...).expect(t, 0, "ever longer", "raise --rate-limit")
}

func TestCostWarnsOfADelayThatCannotBeKept(t *testing.T) {
	execute(t, nil, "cost", "--messages-per-day", "1e6", "--max-delay", "5s").expect(t, 0, "at most, about", "--max-delay 5s cannot be kept")
}

func TestCostRefusesBadFigures(t *testing.T) {
	for args, want := range map[string]string{
		"":                                            "--messages-per-day: not set",
		"--messages-per-day 1,000":                    "for --messages-per-day: must be a number",
		"--messages-per-day NaN":                      "for --messages-per-day: must be a number",
		"--messages-per-day 1 --price-sqs -1":         "for --price-sqs: must be a number",
		"--messages-per-day 1 --handler-time 50":      "needs a unit",
		"--messages-per-day 1 --groups 3":             "add --fifo",
		"--messages-per-day 1 --max-delay 1ms":        "--max-delay: must be",
		"--messages-per-day 1 --batch-size 10001":     "--batch-size: must be from 1 to",
		"--messages-per-day 1 --round-trip 1m":        "has no time to receive",
		"--messages-per-day 1 --schedule-interval 2s": "has no time to receive",
		"--messages-per-day 1 --wait-time 1.5s":       "--wait-time: must be whole seconds",
	} {
		execute(t, nil, strings.Fields("cost "+args)...).expect(t, exitUsage, "", want)
	}
}

package settings

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

var goodRates = map[string]Rate{
	"20/s":           {20, time.Second},
	" 600 / Minute ": {600, time.Minute},
	"1000/H":         {1000, time.Hour},
	"5/day":          {5, 24 * time.Hour},
	"1/10s":          {1, 10 * time.Second},
	"3/1m 30s":       {3, 90 * time.Second},
}

var badRates = map[string]string{
	"20":                             "as in 20/s",
	"20/":                            "as in 20/s",
	"/s":                             "as in 20/s",
	"0/s":                            "as in 20/s",
	"-1/s":                           "as in 20/s",
	"0.5/s":                          "whole number",
	"1,000/h":                        "whole number",
	"1/0s":                           "as in 20/s",
	"1/10":                           "as in 20/s",
	"1/s/s":                          "as in 20/s",
	"99999999999/s":                  "as in 20/s",
	strings.Repeat("0", 200) + "1/s": "limit of 128",
}

func TestRateIsACountAndAPeriod(t *testing.T) {
	for text, want := range goodRates {
		if got, err := ParseRate(text); got != want || err != nil {
			t.Errorf("ParseRate(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
	for text, want := range badRates {
		_, err := ParseRate(text)
		wantError(t, text, err, want)
	}
}

func FuzzParseRate(f *testing.F) {
	seed(f, goodRates)
	seed(f, badRates)
	f.Fuzz(func(t *testing.T, text string) {
		rate, err := ParseRate(text)
		if err != nil {
			wantShort(t, err)
			return
		}
		again, err := ParseRate(fmt.Sprintf("%d/%v", rate.Messages, rate.Per))
		if rate.Messages < 1 || rate.Per <= 0 || again != rate {
			t.Fatalf("%v reads back as %v, %v", rate, again, err)
		}
	})
}

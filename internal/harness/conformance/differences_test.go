package conformance

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// differences holds, by server and behaviour, what is seen in place of want.
var differences = map[string]map[string]string{
	"localstack": {
		"FIFO attribute of a standard queue":               "ok",
		"attribute out of range":                           "ok",
		"entry over the queue's size limit":                "1 ok, InvalidParameterValueException (sender)",
		"eleven attributes":                                "ok; ok",
		"malformed handle in a delete":                     "ReceiptHandleIsInvalid; 1 ok, ReceiptHandleIsInvalid (server)",
		"malformed handle in a visibility change":          "1 ok, ReceiptHandleIsInvalid (server)",
		"another queue's handle":                           "0 ok, ReceiptHandleIsInvalid (server)",
		"12 hours count from the receive":                  "ok; ok",
		"released head returns while its follower is held": "a1 a3",
		"held head keeps back a released follower":         "a2",
		"FIFO batch delete after the timeout":              "0 ok, InvalidParameterValueException (server)",
		"attempt id replays a receive":                     "none; same handles false",
		"FIFO change after the timeout":                    "ok; 1 ok; a1",
		"FIFO release with a superseded handle":            "ok; 1 ok; a1",
		"FIFO change after a delete":                       "InvalidParameterValue; 0 ok, InvalidParameterValueException (server)",
	},
	"elasticmq": {
		"default attributes":                    "30; ; 0; ; true",
		"attribute out of range":                "ok",
		"FIFO attribute of a standard queue":    "ok",
		"high-throughput attributes":            " ",
		"queue by name":                         "true; ok; QueueNameExists",
		"missing queue":                         "QueueDoesNotExist; com.amazonaws.sqs#QueueDoesNotExist",
		"receive of 11, or for 21 s":            "InvalidAttributeValue; InvalidAttributeValue",
		"empty body":                            "InvalidAttributeValue",
		"forbidden character":                   "InvalidAttributeValue; 1",
		"message of 1 MiB":                      "ok; InvalidAttributeValue; ok",
		"batch over 1 MiB":                      "InvalidAttributeValue",
		"entry over the queue's size limit":     "2 ok",
		"eleven attributes":                     "ok; InvalidAttributeValue",
		"reserved attribute name":               "ok",
		"FIFO batch entry without its ids":      "1 ok, InvalidParameterValue (sender); x",
		"batch of none":                         "ok",
		"malformed entry id":                    "ok",
		"delete twice":                          "ok; ReceiptHandleIsInvalid",
		"delete with a superseded handle":       "ReceiptHandleIsInvalid",
		"change after the timeout":              "ok; none",
		"change after a delete":                 "ReceiptHandleIsInvalid",
		"12 hours count from the receive":       "ok; ok",
		"FIFO delete after the timeout":         "ok; none",
		"FIFO batch delete after the timeout":   "1 ok",
		"attempt id replays a receive":          "a1 a2; same handles false",
		"FIFO change after the timeout":         "ok; 1 ok; none",
		"FIFO release with a superseded handle": "ReceiptHandleIsInvalid; 0 ok, ReceiptHandleIsInvalid (sender); none",
		"FIFO change after a delete":            "ReceiptHandleIsInvalid; 0 ok, ReceiptHandleIsInvalid (sender)",
		"FIFO delete twice":                     "1 ok; 0 ok, ReceiptHandleIsInvalid (sender)",
	},
}

func TestDifferencesNameRealBehaviours(t *testing.T) {
	for backend, listed := range differences {
		for name := range listed {
			if !slices.ContainsFunc(behaviours, func(b behaviour) bool { return b.name == name }) {
				t.Errorf("%s: no behaviour is named %q", backend, name)
			}
		}
	}
}

// The page has a section for each server and one for the assumptions, with the
// behaviours' names in italics.
func TestDocsListTheSameDifferences(t *testing.T) {
	page, err := os.ReadFile("../../../docs/contributors/conformance.md")
	if err != nil {
		t.Fatal(err)
	}
	italics := regexp.MustCompile(`\*([^*\n]+)\*`)
	documented := map[string][]string{}
	for section := range strings.SplitSeq(string(page), "\n## ") {
		backend := strings.ToLower(strings.Fields(section)[0])
		for _, match := range italics.FindAllStringSubmatch(section, -1) {
			documented[backend] = append(documented[backend], match[1])
		}
	}
	for backend, listed := range differences {
		if diff := cmp.Diff(slices.Sorted(maps.Keys(listed)), slices.Sorted(slices.Values(documented[backend]))); diff != "" {
			t.Errorf("%s (-suite +page):\n%s", backend, diff)
		}
	}
	var names []string
	for _, b := range assumed {
		names = append(names, b.name)
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(names)), slices.Sorted(slices.Values(documented["assumptions"]))); diff != "" {
		t.Errorf("assumptions (-suite +page):\n%s", diff)
	}
}

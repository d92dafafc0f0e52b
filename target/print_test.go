package target_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/poller/poller"
	"github.com/poller/poller/target"
)

func TestPrintWritesWholeLinesFromConcurrentCalls(t *testing.T) {
	var out bytes.Buffer
	handle := target.Print(&out)
	var done sync.WaitGroup
	for range 20 {
		done.Go(func() { wantOutcome(t, handle(t.Context(), described), committed) })
	}
	done.Wait()
	const line = `{"id":"m1","queue":"orders.fifo","group":"g","receiveCount":2,"traceHeader":"Root=1-2-3","attributes":{` +
		`"City":{"dataType":"String","stringValue":"Bern"},"a b:":{"dataType":"String","stringValue":"from SNS"},` +
		`"city":{"dataType":"String","stringValue":"Zürich"},"photo":{"dataType":"Binary","binaryValue":"AA=="},` +
		`"total":{"dataType":"Number","stringValue":"1.5"}},"body":"é\r\n<b> "}` + "\n"
	if out.String() != strings.Repeat(line, 20) {
		t.Errorf("got\n%swant 20 times\n%s", &out, line)
	}
}

func TestPrintEscapesWhatWouldSteerATerminal(t *testing.T) {
	const raw, escaped = "\u009b2J\x7f\u202e\x1b", `\u009b2J\u007f\u202e\u001b`
	var out bytes.Buffer
	msg := poller.Message{Body: raw, Attributes: attributes{raw: text(raw)}}
	wantOutcome(t, target.Print(&out)(t.Context(), msg), committed)
	if n := strings.Count(out.String(), `"`+escaped+`"`); n != 3 {
		t.Errorf("escaped %d of the body, the name and the value: %q", n, &out)
	}
}

// A disk takes as many bytes as it has free.
type disk struct {
	data []byte
	free int
}

func (d *disk) Write(p []byte) (int, error) {
	n := min(len(p), d.free)
	d.data, d.free = append(d.data, p[:n]...), d.free-n
	if n < len(p) {
		return n, syscall.ENOSPC
	}
	return n, nil
}

func TestPrintFailedWriteCommitsNothingAndSpoilsNoOtherLine(t *testing.T) {
	d := &disk{free: 10}
	handle := target.Print(d)
	wantOutcome(t, handle(t.Context(), order), unavailable, "no space")
	wantOutcome(t, handle(t.Context(), order), unavailable, "no space")
	d.free = 1000
	wantOutcome(t, handle(t.Context(), poller.Message{Body: "whole"}), committed)
	if lines := bytes.Split(d.data, []byte("\n")); len(lines) != 3 || !json.Valid(lines[1]) {
		t.Errorf("wrote %q", d.data)
	}
}

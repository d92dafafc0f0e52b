package target

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/poller/poller"
	"github.com/poller/poller/internal/descriptors"
	"github.com/poller/poller/internal/printable"
)

// Print returns a handler that writes each message to w as a line of JSON, in
// one Write, and commits it if that succeeds. A message is deleted soon after,
// so w should not buffer.
func Print(w io.Writer) poller.Handler {
	if err := descriptors.CheckStream(w); err != nil {
		return func(context.Context, poller.Message) error { return poller.Unavailable(err) }
	}
	return (&printer{w: w}).handle
}

type printer struct {
	mu   sync.Mutex
	w    io.Writer
	torn bool // a failed write left half a line
}

type printedMessage struct {
	ID           string                      `json:"id"`
	Queue        string                      `json:"queue"`
	Group        string                      `json:"group,omitempty"`
	ReceiveCount int                         `json:"receiveCount"`
	SentAt       time.Time                   `json:"sentAt,omitzero"`
	TraceHeader  string                      `json:"traceHeader,omitempty"`
	Attributes   map[string]printedAttribute `json:"attributes,omitempty"`
	Body         string                      `json:"body"`
}

type printedAttribute struct {
	DataType    *string `json:"dataType"`
	StringValue *string `json:"stringValue,omitempty"`
	BinaryValue []byte  `json:"binaryValue,omitempty"`
}

func (p *printer) handle(ctx context.Context, msg poller.Message) error {
	printed := printedMessage{
		ID: msg.ID, Queue: msg.Queue, Group: msg.Group, ReceiveCount: msg.ReceiveCount, SentAt: msg.SentAt,
		TraceHeader: traceHeader(&msg), Attributes: map[string]printedAttribute{}, Body: msg.Body,
	}
	for name, a := range msg.Attributes {
		printed.Attributes[name] = printedAttribute{a.DataType, a.StringValue, a.BinaryValue}
	}
	line, err := jsonLine(printed)
	if err != nil {
		return err
	}
	line = printable.JSON(line)

	p.mu.Lock()
	defer p.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	if p.torn {
		line = append([]byte{'\n'}, line...)
	}
	n, err := p.w.Write(line)
	if n > 0 {
		p.torn = line[n-1] != '\n'
	}
	if err == nil && n < len(line) {
		err = io.ErrShortWrite
	}
	if err != nil {
		return poller.Unavailable(fmt.Errorf("print message: %w", err))
	}
	return nil
}

// jsonLine leaves <, > and & alone: escaped, each would take six bytes.
func jsonLine[T printedMessage | record](value T) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, fmt.Errorf("encode message: %w", err)
	}
	return line.Bytes(), nil
}

package check

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller"
	"github.com/poller/poller/pollertest"
)

// maxSampleBytes is twice SQS's largest message, which printing may have escaped.
const maxSampleBytes = 2 << 20

// A Sample is a message to try the settings on. Its JSON is a line of poller peek --json.
type Sample struct {
	ID, Queue, Group, Body string
	ReceiveCount           int
	Attributes             map[string]types.MessageAttributeValue
}

// ReadSample takes a file that holds a message's body, or a line of poller peek --json.
// What an editor adds is dropped: a byte order mark, carriage returns and the last line break.
func ReadSample(path string) (Sample, error) {
	file, err := os.Open(path)
	if err != nil {
		return Sample{}, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxSampleBytes+1))
	switch {
	case err != nil:
		return Sample{}, err
	case len(data) > maxSampleBytes:
		return Sample{}, errors.New("the file is over 2 MiB, and a message has at most 1 MiB")
	case !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0:
		return Sample{}, errors.New("the file is not UTF-8 text, as a message is; if it is UTF-16 or Windows-1252, save it as UTF-8")
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(string(data), "\ufeff"))
	if text = strings.TrimRight(text, "\n"); text == "" {
		return Sample{}, errors.New("the file is empty; put a message's body in it")
	}
	var printed Sample
	decoder := json.NewDecoder(strings.NewReader(text))
	switch err := decoder.Decode(&printed); {
	case err != nil || printed.ID == "" || printed.Queue == "" || printed.ReceiveCount == 0 || printed.Body == "":
		return Sample{Body: text}, nil
	case decoder.More():
		return Sample{}, errors.New("the file holds several messages; keep one line")
	}
	return printed, nil
}

// FormOf says how filters and placeholders see a body, which explains most surprises.
func FormOf(body string) string {
	if syntax, bad := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(body), new(json.RawMessage))); bad {
		line := strings.Count(body[:max(syntax.Offset-1, 0)], "\n") + 1
		return fmt.Sprintf("text, not JSON (line %d: %v)", line, syntax)
	}
	return "JSON"
}

// Receive returns the sample as the route's handler would get it, unwrapped and
// with its key. A poller takes it from a queue in memory, so that the two cannot differ.
func (s Sample) Receive(ctx context.Context, route poller.Route) (msg poller.Message, err error) {
	server := pollertest.New(pollertest.Config{})
	url := server.AddQueue(pollertest.QueueConfig{Name: "sample"}).URL()
	in := &sqs.SendMessageInput{QueueUrl: &url, MessageBody: &s.Body, MessageAttributes: s.Attributes}
	if s.Group != "" {
		in.MessageGroupId = &s.Group
	}
	if _, err := server.SendMessage(ctx, in); err != nil {
		return msg, fmt.Errorf("SQS would refuse the message: %w", err)
	}
	p, err := poller.New(poller.Config{SQS: server, Logger: slog.New(slog.DiscardHandler), Routes: []poller.Route{{
		Queue: url, UnwrapSNS: route.UnwrapSNS, Key: route.Key, MaxMessages: 1,
		Handler: func(_ context.Context, received poller.Message) error {
			msg = received
			return nil
		},
	}}})
	if err == nil {
		_, err = p.Run(ctx)
	}
	msg.ID = cmp.Or(s.ID, msg.ID)
	return msg, cmp.Or(err, context.Cause(ctx))
}

package poller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// A Handler handles one message. Returning nil commits it: it will be deleted.
// Any other error makes it back off, unless [RetryAfter], [Unavailable] or
// [Permanent] says otherwise. A panic fails that call alone.
//
// The context ends at the handler timeout or when the run does. A call that
// goes on regardless is abandoned, and its message is delivered again.
type Handler func(ctx context.Context, msg Message) error

// A BatchHandler handles up to [Route.BatchSize] messages in one call. It returns
// [Failures] to say which failed; any other error applies to them all.
//
// On a FIFO queue it must take each group's messages in the order given, and
// stop a group at its first failure: what follows is delivered again, whatever
// the handler reports.
type BatchHandler func(ctx context.Context, msgs []Message) error

// Failures maps message ids to their errors, for a [BatchHandler] to return.
// Messages without an error are committed, so an empty Failures is a success.
// An id that is not in the batch fails the whole batch, and so does a Failures
// that is wrapped in another error: return [Failures.Err], so that middleware
// has no error to wrap when nothing failed.
type Failures map[string]error

func (f Failures) Error() string {
	return fmt.Sprintf("messages failed: %v", slices.Sorted(maps.Keys(f)))
}

// Err returns f, or nil if no message failed.
func (f Failures) Err() error {
	for _, err := range f {
		if err != nil {
			return f
		}
	}
	return nil
}

// within reports whether f names only these messages.
func (f Failures) within(msgs []Message) bool {
	named := make(map[string]bool, len(f))
	for _, m := range msgs {
		if _, ok := f[m.ID]; ok {
			named[m.ID] = true
		}
	}
	return len(named) == len(f)
}

// JSON returns a [Handler] that decodes each body into a T. A body that does
// not decode never will, so it is a [Permanent] failure.
func JSON[T any](handle func(ctx context.Context, value T, msg Message) error) Handler {
	return func(ctx context.Context, msg Message) error {
		var value T
		if err := json.Unmarshal([]byte(msg.Body), &value); err != nil {
			return Permanent(fmt.Errorf("decode body as %T: %s", value, describeJSONError(err)))
		}
		return handle(ctx, value, msg)
	}
}

// describeJSONError says where decoding failed. The decoder's own text may quote the body.
func describeJSONError(err error) string {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Sprintf("invalid JSON at byte %d", syntax.Offset)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Sprintf("field %q does not fit the type %s (byte %d)", wrong.Field, wrong.Type, wrong.Offset)
	}
	return fmt.Sprintf("a field's own decoder refused its value (%T)", err)
}

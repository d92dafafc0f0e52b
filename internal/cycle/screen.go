package cycle

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/poller/poller/internal/retry"
)

// A screen keeps from the handler the messages that the route's filter does not match.
type screen struct {
	cfg      *Config
	info     *queueInfo
	recorder *recorder
	settler  *settler
	rejecter *rejecter
}

// A haul is a poll's messages, and by their ids what the filter and the key say of them.
type haul struct {
	raws      []types.Message
	unmatched map[string]bool
	keys      map[string]string
}

// sortOut may parse each body, so it runs beside the loop. If the run ends first it
// returns no message: one that the filter has not judged must be neither handled nor deleted.
func sortOut(ctx context.Context, cfg *Config, queueARN string, raws []types.Message) (haul, error) {
	got := haul{raws: raws, keys: keysIn(cfg, queueARN, raws)}
	if cfg.Matches == nil {
		return got, nil
	}
	got.unmatched = map[string]bool{}
	for i := range raws {
		id := aws.ToString(raws[i].MessageId)
		matches, err := cfg.Matches(ctx, queueARN, &raws[i])
		if err != nil {
			return haul{}, fmt.Errorf("the run ended before the filter (POLLER_FILTER) had judged message %s: %w", id, err)
		}
		if !matches {
			got.unmatched[id] = true
		}
	}
	return got, nil
}

// keysIn returns the messages' keys by their ids.
func keysIn(cfg *Config, queueARN string, raws []types.Message) map[string]string {
	if cfg.KeyOf == nil {
		return nil
	}
	keys := make(map[string]string, len(raws))
	for i := range raws {
		keys[aws.ToString(raws[i].MessageId)] = cfg.KeyOf(queueARN, &raws[i])
	}
	return keys
}

// turnAway resolves the unmatched messages of a new lane, and reports whether the
// rest may run now. No handler sees them, so they need not wait their turn.
func (s *screen) turnAway(l *lane, unmatched map[string]bool) (ready bool) {
	const cause = "the filter does not match it"
	for _, m := range l.skipOver(unmatched) {
		s.recorder.unmatched()
		switch m.fail(); {
		case !s.cfg.RejectUnmatched:
			s.settler.commit(m, succeeded)
		case s.info.attrs.DeadLetter == "":
			s.settler.backOff(m, cause+", and there is no dead-letter queue to reject it to", retry.MaxBackoff)
		default:
			s.rejecter.addUntried(rejection{message: m, cause: cause, backoff: retry.Backoff(s.cfg.RetryDelay, m.receives, m.id), unmatched: true})
		}
	}
	s.settler.finalFlush() // again, if the poll answered after it
	return l.copying == 0 && len(l.rest()) > 0
}

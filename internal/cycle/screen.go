package cycle

import (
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

// unmatchedIn returns the ids of the messages to turn away. It may parse each body,
// so it runs beside the loop.
func unmatchedIn(cfg *Config, queueARN string, raws []types.Message) map[string]bool {
	if cfg.Matches == nil {
		return nil
	}
	ids := map[string]bool{}
	for i := range raws {
		if !cfg.Matches(queueARN, &raws[i]) {
			ids[aws.ToString(raws[i].MessageId)] = true
		}
	}
	return ids
}

// keysIn returns the messages' keys by their ids. It too runs beside the loop.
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

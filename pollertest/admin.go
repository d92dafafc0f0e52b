package pollertest

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

// fifoAttributes are unknown to a standard queue, not merely unset.
var fifoAttributes = []types.QueueAttributeName{"FifoQueue", "ContentBasedDeduplication", "DeduplicationScope", "FifoThroughputLimit"}

// CreateQueue is the SQS action of that name.
func (s *Server) CreateQueue(ctx context.Context, in *sqs.CreateQueueInput, _ ...func(*sqs.Options)) (*sqs.CreateQueueOutput, error) {
	r := newRequest(ctx, "CreateQueue", nil)
	r.Queue = aws.ToString(in.QueueName)
	out := &sqs.CreateQueueOutput{}
	err := s.do(r, func() error {
		q, refused := s.createQueue(r.Queue, in.Attributes)
		if refused != nil {
			return refused
		}
		out.QueueUrl = aws.String(q.URL())
		return nil
	})
	if err != nil {
		return nil, err
	}
	return out, nil
}

// createQueue returns an existing queue if the attributes agree with it.
func (s *Server) createQueue(name string, attributes map[string]string) (*Queue, *refusal) {
	base, fifo := strings.CutSuffix(name, ".fifo")
	if len(name) > 80 || !isName(base, 80, "_-") || fifo != (attributes["FifoQueue"] == "true") {
		return nil, invalidParameter("QueueName", name, "Must be 1 to 80 letters, digits, hyphens and underscores, and end in .fifo if and only if FifoQueue is true")
	}
	attributes = maps.Clone(attributes)
	if fifo {
		delete(attributes, "FifoQueue")
	}
	q, exists := s.queues[name]
	if !exists {
		q = s.newQueue(name, fifo)
	}
	changed, refused := q.changedSettings(attributes)
	if refused != nil {
		return nil, refused
	}
	if exists && !maps.Equal(q.attributes(changed), q.attributes(q.settings)) {
		return nil, refuse("QueueNameExists", "A queue already exists with the same name and different attributes.")
	}
	q.settings, s.queues[name] = changed, q
	return q, nil
}

func (s *Server) newQueue(name string, fifo bool) *Queue {
	return &Queue{
		server: s, serial: s.nextSerial(), name: name, fifo: fifo,
		settings:      defaultSettings(),
		inFlightLimit: maxInFlight,
		messages:      map[uint64]*message{},
		byAge:         messageHeap{compare: bySentAt, slot: ageSlot},
		ready:         messageHeap{compare: byArrival, slot: stateSlot},
		deferred:      messageHeap{compare: byArrival, slot: stateSlot},
		inFlight:      messageHeap{compare: byVisibleAt, slot: stateSlot},
		delayed:       messageHeap{compare: byVisibleAt, slot: stateSlot},
		tails:         map[string]*message{},
		attempts:      map[string]*attempt{},
		rates:         map[string]*callWindow{},
	}
}

// DeleteQueue is the SQS action of that name. The name is free again at once.
func (s *Server) DeleteQueue(ctx context.Context, in *sqs.DeleteQueueInput, _ ...func(*sqs.Options)) (*sqs.DeleteQueueOutput, error) {
	err := s.doOnQueue(newRequest(ctx, "DeleteQueue", in.QueueUrl), func(q *Queue) error {
		for m := q.byAge.first(); m != nil; m = q.byAge.first() {
			q.remove(m)
		}
		delete(s.queues, q.name)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &sqs.DeleteQueueOutput{}, nil
}

// GetQueueUrl is the SQS action of that name.
//
//nolint:revive // The SDK's spelling.
func (s *Server) GetQueueUrl(ctx context.Context, in *sqs.GetQueueUrlInput, _ ...func(*sqs.Options)) (*sqs.GetQueueUrlOutput, error) {
	r := newRequest(ctx, "GetQueueUrl", nil)
	r.Queue = aws.ToString(in.QueueName)
	out := &sqs.GetQueueUrlOutput{}
	err := s.do(r, func() error {
		q := s.queues[r.Queue]
		if q == nil {
			return errNoQueue
		}
		out.QueueUrl = aws.String(q.URL())
		return nil
	})
	if err != nil {
		return nil, err
	}
	return out, nil
}

// GetQueueAttributes is the SQS action of that name. Its depths are exact.
func (s *Server) GetQueueAttributes(ctx context.Context, in *sqs.GetQueueAttributesInput, _ ...func(*sqs.Options)) (*sqs.GetQueueAttributesOutput, error) {
	out := &sqs.GetQueueAttributesOutput{}
	err := s.doOnQueue(newRequest(ctx, "GetQueueAttributes", in.QueueUrl), func(q *Queue) error {
		for _, name := range in.AttributeNames {
			if !slices.Contains(name.Values(), name) || !q.fifo && slices.Contains(fifoAttributes, name) {
				return unknownAttribute(string(name))
			}
		}
		out.Attributes = q.attributes(q.settings)
		if !slices.Contains(in.AttributeNames, types.QueueAttributeNameAll) {
			maps.DeleteFunc(out.Attributes, func(name, _ string) bool {
				return !slices.Contains(in.AttributeNames, types.QueueAttributeName(name))
			})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return out, nil
}

// ListDeadLetterSourceQueues is the SQS action of that name. It has no pages.
func (s *Server) ListDeadLetterSourceQueues(ctx context.Context, in *sqs.ListDeadLetterSourceQueuesInput, _ ...func(*sqs.Options)) (*sqs.ListDeadLetterSourceQueuesOutput, error) {
	out := &sqs.ListDeadLetterSourceQueuesOutput{QueueUrls: []string{}}
	err := s.doOnQueue(newRequest(ctx, "ListDeadLetterSourceQueues", in.QueueUrl), func(q *Queue) error {
		for _, source := range s.queues {
			if source.settings.deadLetter == q {
				out.QueueUrls = append(out.QueueUrls, source.URL())
			}
		}
		slices.Sort(out.QueueUrls)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return out, nil
}

// SetQueueAttributes is the SQS action of that name. It takes effect at once.
func (s *Server) SetQueueAttributes(ctx context.Context, in *sqs.SetQueueAttributesInput, _ ...func(*sqs.Options)) (*sqs.SetQueueAttributesOutput, error) {
	err := s.doOnQueue(newRequest(ctx, "SetQueueAttributes", in.QueueUrl), func(q *Queue) error {
		changed, refused := q.changedSettings(in.Attributes)
		if refused != nil {
			return refused
		}
		q.settings = changed
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &sqs.SetQueueAttributesOutput{}, nil
}

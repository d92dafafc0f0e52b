package s3payload

import (
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/poller/poller/internal/redact"
)

// secretsOf is what a handler's error or panic must not quote. The poller knows
// only the pointers. The other bodies are here too, since it would not recognise
// one that a payload had been cut out of.
func secretsOf(handed []delivery) *redact.Secrets {
	var texts []string
	for i := range handed {
		d := &handed[i]
		texts = append(texts, d.payload, d.msg.Body, aws.ToString(d.msg.Raw.Body))
	}
	return redact.New(texts)
}

// redactPanic, when deferred, lets a handler's panic go on without the payloads.
func redactPanic(handed []delivery) {
	value := recover()
	if value == nil {
		return
	}
	text := fmt.Sprint(value)
	if redacted := secretsOf(handed).Text(text); redacted != text {
		panic(redacted)
	}
	panic(value)
}

package check

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
)

// raiseCommand is the AWS CLI's command that gives q the most receives. SQS replaces
// a redrive policy whole, so it names the dead-letter queue again.
func (q Queue) raiseCommand() string {
	policy, _ := json.Marshal(map[string]string{"deadLetterTargetArn": q.deadLetterARN, "maxReceiveCount": strconv.Itoa(mostReceives)})
	attributes, _ := json.Marshal(map[string]string{"RedrivePolicy": string(policy)})
	command := "aws sqs set-queue-attributes --queue-url " + shellWord(q.url)
	if q.region != "" {
		command += " --region " + shellWord(q.region)
	}
	// Without it, a command that is meant for an emulator could go to AWS.
	if q.endpoint != "" {
		command += " --endpoint-url " + shellWord(q.endpoint)
	}
	return command + " --attributes " + shellWord(string(attributes))
}

var plainWord = regexp.MustCompile(`^[\w./:-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

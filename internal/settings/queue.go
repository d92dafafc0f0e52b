package settings

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
)

const (
	maxQueueText  = 2048
	maxQueueName  = 80
	accountDigits = 12
)

var (
	queueName  = regexp.MustCompile(`^[A-Za-z0-9_-]+(\.fifo)?$`)
	regionName = regexp.MustCompile(`^[a-z]+(?:-[a-z]+)+-\d+$`)
	// The region stands after "sqs" in today's hosts, and before "queue" in older ones.
	hostRegion = regexp.MustCompile(`(?:^|\.)sqs(?:-fips)?\.([a-z]+(?:-[a-z]+)+-\d+)\.|^([a-z]+(?:-[a-z]+)+-\d+)\.queue\.`)
)

// A QueueRef is what a queue's URL, ARN or name says about it. Only Name is
// always known.
type QueueRef struct {
	Name, URL, Region, Account string
}

// FIFO reports whether the queue keeps order.
func (q QueueRef) FIFO() bool { return strings.HasSuffix(q.Name, ".fifo") }

// MayBe reports whether q and other could be one queue, to a client in the given
// region. What is blank, or is an emulator's word such as "elasticmq", could be anything.
func (q QueueRef) MayBe(other QueueRef, region string) bool {
	differ := func(a, b string, known func(string) bool) bool { return a != b && known(a) && known(b) }
	return q.Name != "" && q.Name == other.Name &&
		!differ(cmp.Or(q.Region, region), cmp.Or(other.Region, region), regionName.MatchString) &&
		!differ(q.Account, other.Account, isAccount)
}

func isAccount(text string) bool {
	return len(text) == accountDigits && strings.Trim(text, "0123456789") == ""
}

// ParseQueue parses a queue's URL, ARN or name.
func ParseQueue(text string) (QueueRef, error) {
	if len(text) > maxQueueText {
		return QueueRef{}, errTooLong(maxQueueText)
	}
	text = strings.TrimSpace(text)
	ref := QueueRef{Name: text}
	var err error
	switch {
	case text == "":
		err = errors.New("not set; give the queue's URL, ARN or name")
	case strings.HasPrefix(text, "arn:"):
		ref, err = parseQueueARN(text)
	case strings.Contains(text, "://"):
		ref, err = parseQueueURL(text)
	}
	if err != nil {
		return QueueRef{}, err
	}
	if len(ref.Name) > maxQueueName || !queueName.MatchString(ref.Name) {
		return QueueRef{}, fmt.Errorf("%.100q is not a queue name: use up to %d letters, digits, - and _, ending in .fifo for a FIFO queue", ref.Name, maxQueueName)
	}
	return ref, nil
}

func parseQueueARN(text string) (QueueRef, error) {
	a, err := arn.Parse(text)
	if err != nil || a.Service != "sqs" || a.Region == "" || a.AccountID == "" {
		return QueueRef{}, fmt.Errorf("%.200q is not a queue ARN such as arn:aws:sqs:us-east-1:123456789012:orders", text)
	}
	return QueueRef{Name: a.Resource, Region: a.Region, Account: a.AccountID}, nil
}

func parseQueueURL(text string) (QueueRef, error) {
	// The text is not quoted: a URL may hold a password.
	errForm := errors.New("not a queue URL such as https://sqs.us-east-1.amazonaws.com/123456789012/orders")
	u, err := url.Parse(strings.TrimSuffix(text, "/"))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || strings.ContainsAny(text, "?#") {
		return QueueRef{}, errForm
	}
	path := strings.Split(strings.TrimPrefix(u.Path, "/"), "/")
	if len(path) < 2 || path[len(path)-2] == "" {
		return QueueRef{}, errForm
	}
	ref := QueueRef{Name: path[len(path)-1], Account: path[len(path)-2], URL: u.String()}
	host := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	switch m := hostRegion.FindStringSubmatch(host); {
	case m != nil:
		ref.Region = m[1] + m[2]
	case host == "queue.amazonaws.com": // the oldest host, which older SDKs still return
		ref.Region = "us-east-1"
	case len(path) == 4 && path[0] == "queue" && regionName.MatchString(path[1]): // LocalStack's path style
		ref.Region = path[1]
	}
	return ref, nil
}

// IsQueueURL tells a queue's URL from a webhook's. At AWS its host gives it
// away. At an emulator it is on the server of the source queue's URL or of SQS's
// endpoint, which is asked for only if the URL has a queue's form.
func IsQueueURL(text string, source QueueRef, endpoint func() string) bool {
	ref, err := ParseQueue(text)
	if err != nil || ref.URL == "" {
		return false
	}
	// Older versions of ElasticMQ have "queue" in place of the account.
	if ref.Account != "queue" && !isAccount(ref.Account) {
		return false
	}
	return ref.Region != "" || sameServer(ref.URL, source.URL) || sameServer(ref.URL, endpoint())
}

// sameServer goes by the port where there is an unusual one, since an emulator
// has many names: localhost, 127.0.0.1, localstack, host.docker.internal.
func sameServer(a, b string) bool {
	first, errFirst := url.Parse(a)
	second, errSecond := url.Parse(b)
	if errFirst != nil || errSecond != nil {
		return false
	}
	port := func(u *url.URL) string {
		if port := u.Port(); port != "80" && port != "443" {
			return port
		}
		return ""
	}
	return port(first) == port(second) && (port(first) != "" || strings.EqualFold(first.Hostname(), second.Hostname()))
}

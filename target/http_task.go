package target

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/poller/poller"
)

// The attributes of a periodic task, which Elastic Beanstalk queues for each entry of cron.yaml.
const (
	taskPathAttr = "beanstalk.sqsd.path"
	taskNameAttr = "beanstalk.sqsd.task_name"
	taskTimeAttr = "beanstalk.sqsd.scheduled_time"
)

func isTask(msg *poller.Message) bool { return attributeText(msg, taskPathAttr) != "" }

func attributeText(msg *poller.Message, name string) string {
	return aws.ToString(msg.Attributes[name].StringValue)
}

// parseTaskPaths gives each path its URL on the endpoint's host.
func parseTaskPaths(cfg *HTTPConfig, endpoint *url.URL) (map[string]*url.URL, error) {
	if len(cfg.TaskPaths) > 0 && cfg.NoWorkerHeaders {
		return nil, errors.New("periodic tasks need the worker headers")
	}
	tasks := map[string]*url.URL{}
	for i, path := range cfg.TaskPaths {
		u, err := url.ParseRequestURI(path)
		if err != nil || !strings.HasPrefix(path, "/") || strings.ContainsAny(path, " {*") {
			return nil, fmt.Errorf("entry %d is not an exact path such as /tasks/backup", i+1)
		}
		u.Scheme, u.Host = endpoint.Scheme, endpoint.Host
		tasks[path] = u
	}
	return tasks, nil
}

// taskURL refuses an unlisted path. Following it would let any sender pick the
// path, and the usual path might take the task for done without running it.
func (h *HTTP) taskURL(msg *poller.Message) (*url.URL, error) {
	if u, ok := h.tasks[attributeText(msg, taskPathAttr)]; ok {
		return u, nil
	}
	return nil, errors.New("a periodic task of Elastic Beanstalk, whose " + taskPathAttr + " is not in POLLER_HTTP_TASK_PATHS")
}

func (b *headerBuilder) addTask(msg *poller.Message) {
	b.add("X-Aws-Sqsd-Path", attributeText(msg, taskPathAttr))
	b.add("X-Aws-Sqsd-Taskname", attributeText(msg, taskNameAttr))
	scheduled := attributeText(msg, taskTimeAttr)
	// Elastic Beanstalk writes the attribute in one form, and the header in another.
	if at, err := time.Parse(time.DateTime+" UTC", scheduled); err == nil {
		scheduled = at.Format(time.RFC3339)
	}
	b.add("X-Aws-Sqsd-Scheduled-At", scheduled)
}

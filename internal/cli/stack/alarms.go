package stack

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"
)

// addAlarms watches each queue once, however many routes share it.
func (t *template) addAlarms(routes []Route) {
	pauses := map[string]time.Duration{}
	for _, r := range routes {
		if pause, seen := pauses[r.Queue.Name]; !seen || r.Pause < pause {
			pauses[r.Queue.Name] = r.Pause
		}
	}
	for _, queue := range slices.Sorted(maps.Keys(pauses)) {
		t.copyAlarm("TargetUnavailableAlarm", "AlarmsOnMetrics", queue)
		t.copyAlarm("FailedMessagesAlarm", "AlarmsOnMetrics", queue)
		age := t.copyAlarm("OldestMessageAlarm", "HasAlarms", queue)
		if pause := pauses[queue]; pause > 0 {
			// Messages grow old by design while the route rests, so the age must outlast that.
			t.set(age, "Period", parse("3600"))
			t.set(age, "EvaluationPeriods", parse(fmt.Sprint(math.Ceil(pause.Hours())+1)))
		}
	}
	for _, r := range routes {
		if r.DeadLetter.Name != "" {
			t.copyAlarm("DeadLettersAlarm", "HasAlarms", r.DeadLetter.Name)
		}
	}
}

// copyAlarm adds an alarm like the one of that name, and returns its properties.
func (t *template) copyAlarm(name, condition, queue string) *yaml.Node {
	t.at("Conditions", condition)
	alarm := clone(t.at("Resources", name))
	t.set(alarm, "Condition", text(condition))
	properties := t.under(alarm, "Properties")
	properties.Style = 0
	t.set(properties, "AlarmDescription", quoted(queue+": "+t.under(properties, "AlarmDescription").Value))
	t.set(properties, "Dimensions", parse(fmt.Sprintf("[{Name: QueueName, Value: %q}]", queue)))
	t.set(t.at("Resources"), logicalID(name, queue), alarm)
	return properties
}

var punctuation = regexp.MustCompile(`[^A-Za-z0-9]`)

// logicalID does not depend on the other routes, so an alarm keeps its history
// when they change. The hash tells a-b from a_b.
func logicalID(alarm, queue string) string {
	return fmt.Sprintf("%sOn%s%.4X", alarm, punctuation.ReplaceAllString(queue, ""), sha256.Sum256([]byte(queue)))
}

package main

import (
	"strings"
	"testing"
)

const routesByType = `defaults: {target: print-and-delete, unmatched: delete, dead-letter-queue: none}
routes:
- {name: refunds, queue: orders, filter: '{"body": {"type": ["refund"]}}'}
- {name: sales, queue: "arn:aws:sqs:us-east-1:123456789012:orders", filter: '{"body": {"type": ["sale"]}}'}
- {name: rest, queue: "https://sqs.us-east-1.amazonaws.com/123456789012/orders"}
`

func TestRoutesThatWouldDeleteEachOthersMessagesAreRefused(t *testing.T) {
	server, queue := serveSQS(t, 30)
	inClone(t, routesByType)
	for _, command := range []string{"run", "run --route sales", "run --route rest", "check", "check --route refunds", "template --check", "template", "serve", "serve --route sales"} {
		got := execute(t, nil, strings.Fields(command+" --config routes.yaml")...)
		got.expect(t, exitUsage, "", `routes.yaml:4: routes "refunds" and "sales" share the queue orders`)
		got.expect(t, exitUsage, "", `routes.yaml:5: routes "refunds" and "rest" share the queue orders`)
		if n := server.Count("ReceiveMessage"); n > 0 || queue.Len() != 30 {
			t.Fatalf("%s: %d of 30 messages are left after %d receives", command, queue.Len(), n)
		}
	}
}

func TestInheritedFilterCountsOnASharedQueue(t *testing.T) {
	_, queue := serveSQS(t, 3)
	env := map[string]string{"POLLER_FILTER": `{"body": ["0", "1", "2"]}`, "POLLER_UNMATCHED": "delete", "POLLER_TARGET": "print-and-delete"}
	execute(t, env, "run", "--config", "routes: [{name: a, queue: orders}, {name: b, queue: orders, filter: }]").expect(t, exitUsage, "", `only "a" has a filter`)
	execute(t, env, "run", "--config", "routes: [{name: a, queue: orders}, {name: b, queue: orders}]").expect(t, 0, "", "")
	if queue.Len() != 0 {
		t.Errorf("%d are left", queue.Len())
	}
}

func TestBareNameIsInThisRegionButAStackMayBeInAny(t *testing.T) {
	serveSQS(t, 0)
	twoRoutes, _, _ := strings.Cut(routesByType, "- {name: rest")
	inClone(t, strings.ReplaceAll(twoRoutes, "us-east-1", "eu-west-1"))
	execute(t, nil, "check", "--config", "routes.yaml", "--route", "refunds").expect(t, 0, "", "")
	execute(t, nil, "template").expect(t, exitUsage, "", "if they are two queues, give both by ARN")
}

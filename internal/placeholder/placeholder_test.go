package placeholder

import (
	"net/url"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

const private = "s3cr3t"

var order = Message{
	ID: "m1", Group: "g 1",
	Body: ` {"order": {"id": 12345678901234567890, "paid": true, "note": "a/b?c#d&e=f+ é", "blank": "", "none": null},
		"items": [{"sku": "x"}, {"sku": "y"}], "detail-type": "new", "@v": 1.50, "7": "seven",
		"up": "..", "sly": "` + private + `/../admin", "long": "` + private + strings.Repeat("x", maxValueBytes) + `"}`,
	Attributes: map[string]types.MessageAttributeValue{"app.tenant": {StringValue: new(`a"b`)}, "photo": {BinaryValue: []byte{1}}},
}

func fillURL(text string, msg Message) (string, error) {
	u, err := ParseURL(text)
	if err != nil || u == nil {
		return text, err
	}
	filled, err := u.Fill(&url.URL{Scheme: "https", Host: "api.test"}, &msg)
	if err != nil {
		return "", err
	}
	return filled.String(), nil
}

func TestURLTakesEachFieldEscaped(t *testing.T) {
	for text, want := range map[string]string{
		"/orders/{body.order.id}":                 "/orders/12345678901234567890",
		"/{body.items.1.sku}/{body.7}.json":       "/y/seven.json",
		"/{body.detail-type}?v={body.@v}":         "/new?v=1.50",
		"/{body.order.note}":                      "/a%2Fb%3Fc%23d%26e%3Df%2B%20%C3%A9",
		"?q={body.order.note}&z=1":                "/?q=a%2Fb%3Fc%23d%26e%3Df%2B%20%C3%A9&z=1",
		"/?b={body.order.blank}&u={body.up}":      "/?b=&u=..",
		"/{attr.app.tenant}/{body.order.paid}":    "/a%22b/true",
		"/a%2Fb/{message.id}/é/{message.group}#x": "/a%2Fb/m1/%C3%A9/g%201",
		"/%7Bbody.up%7D/{id}/{message.id}?f={a}":  "/%7Bbody.up%7D/%7Bid%7D/m1?f={a}",
	} {
		if got, err := fillURL("https://api.test"+text, order); got != "https://api.test"+want {
			t.Errorf("%s gave %s (%v), want %s", text, got, err, want)
		}
	}
}

func TestAnUnusableFieldIsNamedAndNotQuoted(t *testing.T) {
	for _, c := range []struct {
		msg          Message
		field, cause string
	}{
		{order, "{body.order.ID}", "lacks"},
		{order, "{body.items.2.sku}", "lacks"},
		{order, "{body.items.-1}", "lacks"},
		{order, "{body.up.more}", "lacks"},
		{order, "{body.order.none}", "null"},
		{order, "{body.order}", "an object"},
		{order, "{body.order.blank}", "empty"},
		{order, "{body.up}", `".."`},
		{order, "{body.sly}", `".."`},
		{order, "{body.long}", "the limit is 8192"},
		{order, "{attr.tenant}", "lacks"},
		{order, "{attr.photo}", "binary"},
		{Message{Body: private}, "{body.id}", "not JSON"},
		{Message{Body: "null"}, "{body.id}", "lacks"},
		{Message{Body: "[null]"}, "{body.0}", "null"},
		{Message{}, "{message.group}", "lacks"},
	} {
		_, err := fillURL("https://api.test/"+c.field, c.msg)
		if err == nil || !strings.Contains(err.Error(), c.field) || !strings.Contains(err.Error(), c.cause) || strings.Contains(err.Error(), private) {
			t.Errorf("%s: got %v, want its name and %q", c.field, err, c.cause)
		}
	}
}

func TestALookalikeIsRefusedWithTheNearestName(t *testing.T) {
	for text, want := range map[string]string{
		"{bdy.order.id}":      "nearest is {body.order.id}",
		"{Body.id}":           "nearest is {body.id}",
		"{ body.id }":         "nearest is {body.id}",
		"{$.id}":              "nearest is {body.id}",
		"{body.items[0].sku}": "nearest is {body.items.0.sku}",
		"{body.}":             "nearest is {body.NAME}",
		"{body..id}":          "nearest is {body.id}",
		"{attributes.tenant}": "nearest is {attr.tenant}",
		"{msg.id}":            "nearest is {message.id}",
		"{message.groupId}":   "nearest is {message.group}",
		"{message.Id}":        "nearest is {message.id}",
		"{order.id}":          "nearest is {body.order.id}",
		"{message.body.id}":   "nearest is {body.id}",
		"{{body.id}}":         "single braces",
		"{body.id/more":       "no closing brace",
		"{eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0NTY3ODkwIn0." + private + "}": "none of",
	} {
		_, urlErr := ParseURL("https://api.test/" + text)
		_, headerErr := ParseHeader(text)
		for _, err := range []error{urlErr, headerErr} {
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), private) {
				t.Errorf("%s: got %v, want %q", text, err, want)
			}
		}
	}
}

func TestOtherBracesAreNoPlaceholders(t *testing.T) {
	for _, text := range []string{"{id}", "{}", "{", `{"a.b": {"c": 1.5}}`, "{1.5}", "{secret:api.key}", "posts{likes.limit(5)}", "{a.b=1,c=2}"} {
		if h, err := ParseHeader(text); h != nil || err != nil {
			t.Errorf("%s: got %v, %v", text, h, err)
		}
	}
}

func TestNoPlaceholderPicksTheHost(t *testing.T) {
	for _, text := range []string{
		"https://{attr.a}/", "https://api.test{attr.a}", "https://api.test:{attr.a}/x", "https://{attr.a}@api.test/{attr.a}",
		"{attr.a}://api.test/", "https://api.test/#{attr.a}",
	} {
		if _, err := ParseURL(text); err == nil || !strings.Contains(err.Error(), "only in the path or the query") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestHeaderEscapesFieldsAsJSONOnlyInJSON(t *testing.T) {
	for text, want := range map[string]string{
		`{attr.app.tenant}-{message.id}`:                                   `<a"b>-<m1>`,
		`[{message.id}] done`:                                              `[<m1>] done`,
		`{"t\"\\": "at {attr.app.tenant}", "n": "{body.order.note}"}`:      `{"t\"\\": "at a\"b", "n": "a/b?c#d&e=f+ \u00e9"}`,
		`{"t": {attr.app.tenant}, "v": "{body.@v}", "id":{body.order.id}}`: `{"t": "a\"b", "v": "1.50", "id":12345678901234567890}`,
	} {
		h, err := ParseHeader(text)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := h.Fill(&order, func(s string) string { return "<" + s + ">" }); got != want {
			t.Errorf("%s gave %s (%v), want %s", text, got, err, want)
		}
	}
}

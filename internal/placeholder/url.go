package placeholder

import (
	"errors"
	"net/url"
	"strings"
)

// A URL is the path and the query of a URL that has placeholders.
type URL struct{ path, query template }

// ParseURL returns nil for a URL without placeholders.
func ParseURL(text string) (*URL, error) {
	whole, err := parse(text)
	if err != nil || len(whole.fields) == 0 {
		return nil, err
	}
	// No placeholder holds any of these separators.
	text, _, _ = strings.Cut(text, "#")
	text, query, _ := strings.Cut(text, "?")
	_, text, _ = strings.Cut(text, "://")
	_, path, _ := strings.Cut(text, "/")

	var u URL
	u.path, _ = parse("/" + path)
	u.query, _ = parse(query)
	if len(u.path.fields)+len(u.query.fields) < len(whole.fields) {
		return nil, errors.New("a placeholder may stand only in the path or the query: a message must not pick the host")
	}
	for i, text := range u.path.texts {
		decoded, err := url.PathUnescape(text)
		if err != nil {
			return nil, errors.New("the URL's path has a % without two hex digits; write it as %25")
		}
		u.path.texts[i] = (&url.URL{Path: decoded, RawPath: text}).EscapedPath()
	}
	return &u, nil
}

// Fill returns base with the path and the query for msg.
func (u *URL) Fill(base *url.URL, msg *Message) (*url.URL, error) {
	filled := *base
	var err error
	if filled.RawPath, err = u.path.fillShort(msg, escapeSegment); err != nil {
		return nil, err
	}
	if filled.RawQuery, err = u.query.fillShort(msg, escapeParameter); err != nil {
		return nil, err
	}
	filled.Path, err = url.PathUnescape(filled.RawPath)
	return &filled, err
}

func escapeSegment(_ int, v value) (string, error) {
	if v.text == "" {
		return "", errors.New("it is empty, which would make the path another resource's")
	}
	// No escape protects dots, and some servers decode a slash before they resolve them.
	for part := range strings.FieldsFuncSeq(v.text, func(r rune) bool { return r == '/' || r == '\\' }) {
		if part == "." || part == ".." {
			return "", errors.New(`it holds the segment "." or "..", which would make the path another resource's`)
		}
	}
	return percentEncode(v.text), nil
}

func escapeParameter(_ int, v value) (string, error) { return percentEncode(v.text), nil }

// percentEncode leaves only what RFC 3986 calls unreserved.
func percentEncode(text string) string {
	return strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
}

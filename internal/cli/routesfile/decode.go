package routesfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// decode returns the one document in data. YAML's parser reads JSON too.
func decode(name string, data []byte) (*yaml.Node, error) {
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(respellJSON(data))); ; {
		var doc yaml.Node
		switch err := decoder.Decode(&doc); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, fmt.Errorf(`%s: empty; want "routes:" and a list of routes under it`, name)
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, fmt.Errorf("%s: not valid YAML or JSON: %.200s%s", name, strings.TrimPrefix(err.Error(), "yaml: "), likelyCause(data))
		case len(doc.Content) == 0 || isNull(doc.Content[0]):
		case root != nil:
			return nil, fmt.Errorf("%s: a second document starts here; put all routes in one list", Place{name, doc.Line})
		default:
			root = doc.Content[0]
		}
	}
}

// respellJSON rewrites, line for line, the tabs and escapes that JSON allows and
// the YAML parser does not, such as \/. It leaves anything but JSON alone.
func respellJSON(data []byte) []byte {
	text := bytes.TrimPrefix(data, []byte("\ufeff"))
	if !json.Valid(text) {
		return data
	}
	text = bytes.ReplaceAll(text, []byte("\t"), []byte(" "))
	return regexp.MustCompile(`"(?:[^"\\]|\\.)*"`).ReplaceAllFunc(text, func(quoted []byte) []byte {
		var s string
		_ = json.Unmarshal(quoted, &s) // a string of valid JSON
		return strconv.AppendQuote(nil, s)
	})
}

// likelyCause names a slip that is hard to see, or to tell from the parser's words.
func likelyCause(data []byte) string {
	for i, line := range strings.Split(string(data), "\n") {
		var slip string
		switch text := strings.TrimSpace(line); {
		case strings.HasPrefix(text, "```"):
			slip = "is a Markdown fence: remove it"
		case strings.HasPrefix(text, "//"):
			slip = "starts with //: a comment starts with #"
		case strings.Contains(line, "\u00a0"):
			slip = "has a no-break space: use a plain one"
		case strings.HasPrefix(strings.TrimLeft(line, " "), "\t") && !bytes.HasPrefix(data, []byte("{")):
			slip = "is indented with a tab: use spaces"
		default:
			continue
		}
		return fmt.Sprintf(" (line %d %s)", i+1, slip)
	}
	return ""
}

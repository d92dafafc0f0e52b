package routesfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A format is what differs between the kinds of file.
type format struct {
	maxBytes int
	// shape says what the file should hold, and oneDocument how to join two documents.
	shape, oneDocument string
	// discreet is for a file whose errors go to a log. They then leave out an
	// alias or a tag, which may be a password that starts with * or !.
	discreet bool
}

// read returns a file's content, or enough of it for decode to refuse.
func (f format) read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, int64(f.maxBytes)+1))
}

// decode returns the one document in data. YAML's parser reads JSON too.
func (f format) decode(name string, data []byte) (*yaml.Node, error) {
	if len(data) > f.maxBytes {
		return nil, fmt.Errorf("%s: larger than the limit of %s", name, sizeText(f.maxBytes))
	}
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(respellJSON(data))); ; {
		var doc yaml.Node
		switch err := decoder.Decode(&doc); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, fmt.Errorf("%s: empty; want %s", name, f.shape)
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil && f.discreet && strings.Contains(err.Error(), "unknown anchor"):
			return nil, fmt.Errorf("%s: an alias has no anchor; put quotes around a value that starts with *", name)
		case err != nil:
			return nil, fmt.Errorf("%s: not valid YAML or JSON: %.200s%s", name, strings.TrimPrefix(err.Error(), "yaml: "), likelyCause(data))
		case len(doc.Content) == 0 || isNull(doc.Content[0]):
		case root != nil:
			return nil, fmt.Errorf("%s: a second document starts here; %s", Place{name, doc.Line}, f.oneDocument)
		default:
			root = doc.Content[0]
		}
	}
}

func sizeText(bytes int) string {
	if bytes > 1<<20 {
		return fmt.Sprintf("%d MiB", bytes>>20)
	}
	return fmt.Sprintf("%d KiB", bytes>>10)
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

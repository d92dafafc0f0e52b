package stack

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"unicode"
	"unicode/utf16"

	"go.yaml.in/yaml/v3"

	"github.com/poller/poller/internal/cli/routesfile"
	"github.com/poller/poller/internal/settings"
)

// BuiltIn is the base of a stack that runs the released zip, and so has no
// checkout. make generate copies it here, since go:embed cannot reach the root.
//
//go:embed template.yaml
var BuiltIn string

// Inline returns the routes as JSON, a route on each line. The released zip has
// no routes file, so the function gets this in a variable.
func Inline(routes []routesfile.Route) string {
	keys := make([]map[string]string, len(routes))
	for i, r := range routes {
		keys[i] = map[string]string{}
		for _, s := range settings.All() {
			if value, ok := r.Values[s.Name]; ok {
				keys[i][s.Flag()] = value.Text
			}
		}
	}
	// Room is short, so what all routes have is said once.
	defaults := maps.Clone(keys[0])
	for _, own := range keys {
		maps.DeleteFunc(defaults, func(key, text string) bool {
			other, ok := own[key]
			return !ok || other != text || key == settings.Queue.Flag()
		})
	}
	lines := make([]string, len(routes))
	for i, own := range keys {
		for key := range defaults {
			delete(own, key)
		}
		if name := routes[i].Name; name != "" {
			own["name"] = name
		}
		lines[i] = inertJSON(own)
	}
	return fmt.Sprintf("{\"defaults\":%s,\"routes\":[\n%s\n]}\n", inertJSON(defaults), strings.Join(lines, ",\n"))
}

// inertJSON escapes what would not reach the function as written: Terraform
// normalises Unicode, CloudFormation fills in {{resolve:...}}, and the CDK ${Token[...]}.
func inertJSON(keys map[string]string) string {
	var plain, escaped strings.Builder
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(keys) // plain data
	for _, unit := range utf16.Encode([]rune(strings.TrimSpace(plain.String()))) {
		if unit < unicode.MaxASCII {
			escaped.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
	}
	return strings.NewReplacer("{resolve:", `\u007bresolve:`, "{Token[", `\u007bToken[`).Replace(escaped.String())
}

func (t *template) variables() *yaml.Node {
	return t.at("Resources", "PollerFunction", "Properties", "Environment", "Variables")
}

// runZip makes the function run the released zip, on these routes.
func (t *template) runZip(inline string) {
	t.remove(t.at("Resources", "PollerFunction"), "Metadata")
	t.set(t.at("Parameters", "Program"), "Description", text("Not used: the function runs the zip."))
	t.set(t.at("Parameters", "Architecture"), "Description", text("The one that the zip is built for."))
	config := text(inline)
	config.Style = yaml.LiteralStyle
	t.set(t.variables(), settings.Config.Name, config)
}

// findZipIn makes parameters of the zip's place in S3.
func (t *template) findZipIn(bucket, key string) {
	const parameter = "{Type: String, Default: %q, MinLength: 1, Description: %q}"
	t.set(t.at("Parameters"), "ZipBucket", parse(fmt.Sprintf(parameter, bucket, "Bucket of the function's zip, in the stack's region.")))
	t.set(t.at("Parameters"), "ZipKey", parse(fmt.Sprintf(parameter, key, "Key of the zip. The code is updated only when this changes.")))
	t.set(t.at("Resources", "PollerFunction", "Properties"), "CodeUri", parse("{Bucket: !Ref ZipBucket, Key: !Ref ZipKey}"))
}

// checkRoom refuses routes that Lambda would. It allows 4 KB for the JSON of all variables.
func (t *template) checkRoom(inline string) {
	const otherValues = 200 // the parameters may give any, so this is an allowance
	room := 4096 - otherValues
	for name := range pairs(t.variables()) {
		room -= len(name) + len(`"":"",`)
	}
	if size := len(fmt.Sprintf("%q", inline)); size > room {
		t.err = cmp.Or(t.err, fmt.Errorf("the routes take %d bytes, and the function's variables have room for %d; deploy them as two files, or with sam build, which packs the file", size, room))
	}
}

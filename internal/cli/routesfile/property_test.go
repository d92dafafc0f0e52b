package routesfile

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"github.com/poller/poller/internal/harness/seeded"
	"github.com/poller/poller/internal/settings"
)

// drawKeys returns some settings as a file may spell them, and by variable name.
func drawKeys(t *rapid.T) (spelt, byName map[string]string) {
	keys := slices.DeleteFunc(settings.All(), func(s *settings.Setting) bool { return s.Section == settings.WholeRun })
	// Some of these are not text to YAML unless they are quoted.
	values := rapid.OneOf(rapid.SampledFrom([]string{"", "no", "010", "null", "{secret}", "a: b", "https://x/#y", "é😀\u2028"}), rapid.StringMatching(`[ -~]{0,12}[a-z]`))
	spelt, byName = map[string]string{}, map[string]string{}
	for _, s := range rapid.SliceOfNDistinct(rapid.SampledFrom(keys), 0, 6, rapid.ID).Draw(t, "keys") {
		key := rapid.SampledFrom([]string{s.Flag(), s.Name, strings.ReplaceAll(s.Flag(), "-", "_"), strings.ReplaceAll(s.Flag(), "-", "")}).Draw(t, "spelling")
		spelt[key] = values.Draw(t, "value")
		byName[s.Name] = spelt[key]
	}
	return spelt, byName
}

func TestWhatAProgramWritesReadsBackAsEachRouteOverTheDefaults(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		var file struct {
			Routes   []map[string]string
			Defaults map[string]string
		}
		var defaults map[string]string
		file.Defaults, defaults = drawKeys(t)
		var want []map[string]string
		for range rapid.IntRange(1, 4).Draw(t, "routes") {
			spelt, own := drawKeys(t)
			all := maps.Clone(defaults)
			maps.Copy(all, own)
			file.Routes, want = append(file.Routes, spelt), append(want, all)
		}
		asYAML, _ := yaml.Marshal(file)
		asJSON, _ := json.MarshalIndent(file, "", "\t")
		for _, text := range []string{string(asYAML), string(asJSON), asUTF16(string(asYAML)), asUTF16(string(asJSON))} {
			if rapid.Bool().Draw(t, "from Windows") && !strings.Contains(text, "\x00") {
				text = "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")
			}
			routes, err := Parse("r.yaml", []byte(text))
			var got []map[string]string
			for _, route := range routes {
				texts := map[string]string{}
				for name, value := range route.Values {
					texts[name] = value.Text
				}
				got = append(got, texts)
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Fatalf("%q gave the error %v, and (-want +got):\n%s", text, err, diff)
			}
		}
	})
}

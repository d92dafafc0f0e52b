package routesfile

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/poller/poller/internal/settings"
)

const (
	maxEndpoints = 10_000
	// maxItems bounds a file's lines and commas. The parser takes about 200 bytes
	// for each item, so the wrong file could end a process that has a good table.
	maxItems = 50 * maxEndpoints
)

var endpointsFormat = format{
	maxBytes: 8 << 20, discreet: true,
	shape: `"endpoints:" and an entry for each key under it`, oneDocument: "put all endpoints in one mapping",
}

// endpointSettings are those that an entry may have.
var endpointSettings = []*settings.Setting{
	settings.Target.Setting, settings.HTTPHeaders.Setting, settings.HTTPSigningKey.Setting, settings.RateLimit.Setting,
}

// An Endpoint is one entry of a table of endpoints.
type Endpoint struct {
	// Key is as it is written: 007 is not 7, nor Acme acme.
	Key   string
	Place Place
	// Values holds the entry's settings, by variable name.
	Values map[string]Value
}

// ReadEndpointsFile returns a file's content, or enough of it for [ParseEndpoints] to refuse.
func ReadEndpointsFile(path string) ([]byte, error) { return endpointsFormat.read(path) }

// ParseEndpoints returns the entries in data, or what is wrong with it. Errors
// start with name, and quote no value.
func ParseEndpoints(name string, data []byte) ([]Endpoint, error) {
	if len(data) <= endpointsFormat.maxBytes && bytes.Count(data, []byte("\n"))+bytes.Count(data, []byte(",")) > maxItems {
		return nil, fmt.Errorf("%s: more than the limit of %d lines and commas; a table has up to %d entries", name, maxItems, maxEndpoints)
	}
	root, err := endpointsFormat.decode(name, data)
	if err != nil {
		return nil, err
	}
	p := parser{format: endpointsFormat, file: name}
	endpoints := p.endpointsDocument(root)
	if len(p.errs) > 0 {
		return nil, errors.Join(p.errs...)
	}
	return endpoints, nil
}

func (p *parser) endpointsDocument(root *yaml.Node) []Endpoint {
	fields, _ := p.topFields(root)
	var table *yaml.Node
	for _, f := range fields {
		switch f.word {
		case "version":
		case "endpoints":
			table = f.value
		case "defaults":
			p.fail(f.key, "the route's own settings are the defaults of its endpoints")
		default:
			p.unknown(f, []string{"version", "endpoints"})
		}
	}
	switch {
	case len(p.errs) > 0:
	case table == nil:
		p.fail(root, `no "endpoints" key`)
	case table.Kind != yaml.MappingNode: // a blank too, which is how a file that was cut short may end
		p.fail(table, `"endpoints" must hold an entry for each key, such as "acme: {target: https://example.com/hook}", or be {} for none`)
	default:
		return p.endpoints(table)
	}
	return nil
}

func (p *parser) endpoints(table *yaml.Node) []Endpoint {
	fields := p.entries(table, maxEndpoints, func(key string) string { return key })
	if len(fields) > maxEndpoints { // with those that it merges in
		p.fail(table, "more than the limit of %d keys", maxEndpoints)
		return nil
	}
	endpoints := make([]Endpoint, 0, len(fields))
	for _, f := range fields {
		switch {
		case len(p.errs) == maxErrors:
			return nil
		case f.key.Kind != yaml.ScalarNode || strings.TrimSpace(f.key.Value) == "":
			p.fail(f.key, "an endpoint's key must be text, and not blank")
		case f.value.Kind != yaml.MappingNode:
			// Not quoted: after a misplaced colon or comma, the key is part of a value.
			p.fail(f.key, `an endpoint must hold keys and values, such as "target: https://example.com/hook"`)
		default:
			endpoints = append(endpoints, p.endpoint(f))
		}
	}
	return endpoints
}

func (p *parser) endpoint(entry field) Endpoint {
	e := Endpoint{Key: entry.word, Place: p.place(entry.key), Values: map[string]Value{}}
	for _, f := range p.fields(entry.value) {
		i := slices.IndexFunc(endpointSettings, func(s *settings.Setting) bool { return fold(s.Name) == f.word })
		if i < 0 {
			p.notOfEndpoint(f)
			continue
		}
		e.Values[endpointSettings[i].Name] = p.value(endpointSettings[i], f)
	}
	return e
}

func (p *parser) notOfEndpoint(f field) {
	var keys []string
	for _, s := range endpointSettings {
		keys = append(keys, s.Flag())
	}
	if _, known := lookUp(f.word); known {
		p.fail(f.key, "%.60q is not for one endpoint, which may have only %s", f.key.Value, strings.Join(keys, ", "))
		return
	}
	p.unknown(f, keys)
}

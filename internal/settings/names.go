package settings

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxSlips is how many wrong letters still make a name a misspelling. One that
// is further off may well be another program's variable.
const maxSlips = 2

// CheckNames refuses variables, given as NAME=value, that look like misspelt
// settings. Ignoring one could drain a queue with no limit.
func CheckNames(environ []string) error {
	var errs []error
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		upper := strings.ToUpper(name)
		if !strings.HasPrefix(upper, "POLLER_") || len(name) > maxValue || strings.TrimSpace(value) == "" ||
			slices.ContainsFunc(table, func(s *Setting) bool { return s.Name == name }) {
			continue
		}
		for _, s := range All() {
			// The event's and the Go API's bounds are spelt without RUN_.
			if levenshtein.ComputeDistance(upper, s.Name) <= maxSlips || upper == strings.Replace(s.Name, "RUN_", "", 1) {
				errs = append(errs, fmt.Errorf("%s: unknown variable; the nearest is %s", name, s.Name))
				break
			}
		}
	}
	return errors.Join(errs...)
}

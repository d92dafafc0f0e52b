package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/poller/poller/internal/settings"
)

func parameters() (lines []string) {
	for _, s := range settings.All() {
		if s.OwnTemplate || s.ServeOnly {
			continue
		}
		attributes := cmp.Or(s.Parameter, `Type: String, Default: ""`)
		if s.Secret {
			attributes += ", NoEcho: true"
		}
		description := capital(s.Usage())
		switch {
		case strings.Contains(attributes, "AllowedValues"):
			description = capital(s.Help) // the list shows the values, which may be fewer than the setting's
		case s.Form == settings.Switch:
			description += ": true or false"
		case s.Value == "duration" && s.Takes == "":
			description += ", such as 30s"
		}
		lines = append(lines, fmt.Sprintf("%s: {%s, Description: %q}", parameterName(s), attributes, description+"."))
	}
	return lines
}

func variables() (lines []string) {
	for _, s := range settings.All() {
		if !s.OwnTemplate && !s.ServeOnly {
			lines = append(lines, s.Name+": !Ref "+parameterName(s))
		}
	}
	return lines
}

// parameterName is RateLimit for POLLER_RATE_LIMIT.
func parameterName(s *settings.Setting) string {
	var name strings.Builder
	for word := range strings.SplitSeq(s.Flag(), "-") {
		name.WriteString(capital(word))
	}
	return name.String()
}

// table has blank lines around it, without which Markdown joins it to the marks.
func table(section settings.Section) []string {
	lines := []string{"", "| Variable | Meaning | Values | Default |", "|---|---|---|---|"}
	for _, s := range settings.All() {
		if s.Section != section {
			continue
		}
		meaning := s.Help
		if s.More != "" {
			meaning += ". " + s.More
		}
		values := cmp.Or(s.Takes, s.Value)
		if values == "n" {
			values = "from 1"
		}
		cells := []string{"`" + s.Name + "`", meaning, values, s.Blank}
		for i, cell := range cells {
			cells[i] = strings.ReplaceAll(cell, "|", `\|`)
		}
		lines = append(lines, "| "+strings.Join(cells, " | ")+" |")
	}
	return append(lines, "")
}

func capital(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

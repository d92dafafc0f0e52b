package stack

import (
	"regexp"
	"strconv"
	"strings"
)

// HashiCorp's own writer would add to every cold start, since the function is this binary too.

// escape keeps text from being read as an interpolation or a directive.
func escape(text string) string {
	return strings.NewReplacer("${", "$${", "%{", "%%{").Replace(text)
}

// quote takes text whose interpolations are meant. Several lines become a heredoc.
func quote(text string) string {
	if strings.HasSuffix(text, "\n") {
		return "<<-EOT\n" + text + "EOT"
	}
	return strconv.Quote(text)
}

// list puts each item on its own line, unless all fit on one.
func list(items []string) string {
	const width = 100
	if line := strings.Join(items, ", "); len(line) < width && !strings.Contains(line, "\n") {
		return "[" + line + "]"
	}
	return "[\n" + strings.Join(items, ",\n") + ",\n]"
}

var (
	wordStart  = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	identifier = regexp.MustCompile(`^\w+$`)
	assignment = regexp.MustCompile(`^(\w+|"[^"]*") = (.*[^{[(])$`)
)

// Variable is the name in Terraform of a parameter: memory_size for MemorySize.
func Variable(parameter string) string {
	return strings.ToLower(wordStart.ReplaceAllString(parameter, "${1}_$2"))
}

func attribute(key, value string) string {
	if !identifier.MatchString(key) {
		key = strconv.Quote(key)
	}
	return key + " = " + value + "\n"
}

// layOut indents and aligns as tofu fmt does. A line may open a bracket only at
// its end, and close one only at its start.
func layOut(source string) string {
	var out strings.Builder
	var run [][]string // assignments on adjacent lines, whose signs line up
	depth, inHeredoc := 0, false
	write := func(line string) { out.WriteString(strings.TrimRight(strings.Repeat("  ", depth)+line, " ") + "\n") }
	endRun := func() {
		width := 0
		for _, a := range run {
			width = max(width, len(a[1]))
		}
		for _, a := range run {
			write(a[1] + strings.Repeat(" ", width-len(a[1])) + " = " + a[2])
		}
		run = nil
	}
	for line := range strings.SplitSeq(strings.TrimSpace(source), "\n") {
		if inHeredoc && line != "EOT" {
			write("  " + line)
			continue
		}
		line = strings.TrimSpace(line)
		inHeredoc = strings.HasSuffix(line, "<<-EOT")
		if a := assignment.FindStringSubmatch(line); a != nil && !inHeredoc {
			run = append(run, a)
			continue
		}
		endRun()
		if strings.IndexAny(line, "}])") == 0 {
			depth--
		}
		write(line)
		if strings.TrimRight(line, "{[(") != line {
			depth++
		}
	}
	return out.String()
}

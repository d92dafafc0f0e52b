package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/poller/poller/internal/settings"
	"github.com/poller/poller/internal/suggest"
)

// A flagSet is a command's own flags, and one for each setting that it reads.
type flagSet struct {
	*flag.FlagSet
	about    string
	settings []*settings.Setting
	given    map[string]string // by variable name
	repeated string            // the complaint about a flag of onlyOnce that came twice
}

// onlyOnce has the flags of which the last must not win, as it does with others: the
// first queue would be left full, and what the first filter matches would be deleted.
var onlyOnce = map[*settings.Setting]string{
	settings.Queue.Setting:  "--queue takes one queue; to drain several, list them in a routes file: poller run --config routes.yaml",
	settings.Filter.Setting: "a route has one --filter; to match any of several patterns, give a JSON list: --filter '[{...}, {...}]'",
}

func newFlagSet(command, about string, reads []*settings.Setting) *flagSet {
	f := &flagSet{FlagSet: flag.NewFlagSet(command, flag.ContinueOnError), about: about, settings: reads, given: map[string]string{}}
	f.SetOutput(io.Discard)
	for _, s := range reads {
		// Values stay text, to be checked where a variable's would be.
		set := func(text string) error {
			switch earlier := f.given[s.Name]; {
			case earlier == "":
			case s.Form == settings.Headers:
				text = earlier + "\n" + text
			case onlyOnce[s] != "" && text != earlier:
				f.repeated = onlyOnce[s]
			}
			f.given[s.Name] = text
			return nil
		}
		if s.Form == settings.Switch {
			f.BoolFunc(s.Flag(), s.Help, set)
		} else {
			f.Func(s.Flag(), s.Help, set)
		}
	}
	return f
}

// list declares a flag that takes names, repeated or with commas between.
func (f *flagSet) list(name, usage string) *[]string {
	var names []string
	f.Func(name, usage, func(text string) error {
		for name := range strings.SplitSeq(text, ",") {
			names = append(names, strings.TrimSpace(name))
		}
		return nil
	})
	return &names
}

// parse returns the settings' source, or flag.ErrHelp once it has printed the help.
func (f *flagSet) parse(t terminal, args []string) (source, error) {
	switch err := f.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		f.printHelp(t.stdout)
		return source{}, err
	case err != nil:
		return source{}, usageErrorf("%s\nsee poller %s --help", f.reword(err), f.Name())
	case f.repeated != "":
		return source{}, usageErrorf("%s", f.repeated)
	case f.NArg() > 0:
		// The argument is not quoted: it may be half of an unquoted secret.
		return source{}, usageErrorf("argument %d after %q is not a flag; quote a value that has spaces, and turn a switch off with --name=false\nsee poller %s --help",
			len(args)-f.NArg()+1, f.Name(), f.Name())
	}
	return source{flags: f.given, env: t.getenv}, nil
}

// reword gives package flag's errors the two dashes of the help, and a suggestion.
func (f *flagSet) reword(err error) string {
	name, unknown := strings.CutPrefix(err.Error(), "flag provided but not defined: -")
	if !unknown {
		return strings.NewReplacer("argument: -", "argument: --", "for flag -", "for --", "for -", "for --").Replace(err.Error())
	}
	known := []string{"help"}
	f.VisitAll(func(fl *flag.Flag) { known = append(known, fl.Name) })
	return fmt.Sprintf("unknown flag --%.40s; the nearest is --%s", name, suggest.Nearest(name, known))
}

func (f *flagSet) printHelp(w io.Writer) {
	fmt.Fprint(w, f.about)
	heading := "\nFlags:\n"
	f.VisitAll(func(fl *flag.Flag) {
		if !slices.ContainsFunc(f.settings, func(s *settings.Setting) bool { return s.Flag() == fl.Name }) {
			value, help := flag.UnquoteUsage(fl)
			fmt.Fprint(w, heading)
			printFlag(w, fl.Name, value, help, fl.DefValue)
			heading = ""
		}
	})
	if len(f.settings) > 0 {
		fmt.Fprint(w, "\nSettings (each is also a variable: --rate-limit is POLLER_RATE_LIMIT):\n")
	}
	for _, s := range f.settings {
		value := s.Value
		if s.Form == settings.Switch {
			value = ""
		}
		printFlag(w, s.Flag(), value, s.Usage(), s.Blank)
	}
}

func printFlag(w io.Writer, name, value, help, fallback string) {
	const indent, width = 32, 100
	if fallback != "" && fallback != "false" && fallback != "none" && fallback != settings.Required {
		help += " (default " + fallback + ")"
	}
	line := "  --" + name + " " + strings.ToUpper(value)
	for i, word := range strings.Fields(help) {
		if i == 0 && len(line) >= indent || len(line)+len(word) >= width {
			fmt.Fprintln(w, strings.TrimRight(line, " "))
			line = ""
		}
		line = fmt.Sprintf("%-*s %s", indent, line, word)
	}
	fmt.Fprintln(w, line)
}

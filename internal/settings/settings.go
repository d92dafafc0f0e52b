// Package settings is the one table of settings. A row gives a setting's name,
// parser, range, default and help. Its variable, flag, routes-file key, check,
// template parameter and line in docs/settings.md follow from that.
//
// The rows are in the rows_*.go files. After changing one, run make generate.
package settings

//go:generate go run ./generate ../..

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// A Section is where a setting is listed, in the help and in the docs.
type Section int

// The sections, in the order in which they are listed.
const (
	Everyday     Section = iota + 1 // of a route: what most users set
	Delivery                        // of a route: bounds, and what the handler gets
	HTTPTarget                      // of a route with an HTTP target
	OtherTargets                    // of a route with another target
	WholeRun                        // shared by every route, so no key of a routes file
	Tuning                          // of a route: what the defaults get right for most
)

// A Form is how a flag or a routes file may write a value, besides as plain text.
type Form int

// The forms.
const (
	Plain   Form = iota
	Switch       // a flag needs no value
	Number       // a file may write 5.0 for 5
	List         // a file may write a list, for text with commas between
	Numbers      // a List of Number
	Headers      // a flag may be repeated, and a file may write a list or a mapping
)

// A Setting is the part of a row that does not depend on its value's type.
type Setting struct {
	// Name is the environment variable.
	Name string
	// Field is the public field that the setting fills, with its struct's name:
	// "Route.Concurrency". A setting without one is read by [Row.Read].
	Field   string
	Section Section
	// Help is a phrase of plain text. More is Markdown that only the docs add.
	Help, More string
	// Blank says in words what a blank setting means. A row with a default value
	// leaves it out.
	Blank string
	// Secret keeps the template's parameter out of the console and of the CLI's output.
	Secret bool
	// Parameter replaces the template parameter's `Type: String, Default: ""`.
	Parameter string
	// OwnTemplate says that template.yaml sets the variable outside its generated part.
	OwnTemplate bool
	// ServeOnly keeps a setting out of the template, and out of the flags of poller run.
	ServeOnly bool

	// Value names the kind of value, in one word, and Takes gives its range or
	// an example. Both come from the row's kind, unless the row has its own.
	Value, Takes string
	// Form comes from the row's kind.
	Form Form

	row fieldRow
}

// Flag is the setting's name on the command line, without the dashes.
func (s *Setting) Flag() string {
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(s.Name, "POLLER_"), "_", "-"))
}

// Usage is the help, with the values that the setting takes.
func (s *Setting) Usage() string {
	if s.Takes == "" || s.Form == Switch {
		return s.Help
	}
	return s.Help + ": " + strings.ReplaceAll(s.Takes, "`", "")
}

// Text returns the setting as it is written, without surrounding space.
func (s *Setting) Text(getenv func(string) string) string { return strings.TrimSpace(getenv(s.Name)) }

// Wrong returns an [Error] that blames s for err.
func (s *Setting) Wrong(err error) error { return &Error{s, err} }

// An Error says which setting is wrong, and why.
type Error struct {
	Setting *Setting
	Err     error
}

func (e *Error) Error() string { return e.Setting.Name + ": " + e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }

// ByField words the error for a Go program, which set a field and no variable.
func (e *Error) ByField() error {
	_, path, _ := strings.Cut(e.Setting.Field, ".")
	return fmt.Errorf("%s: %w", path, e.Err)
}

// A Row is a setting whose value is a T.
type Row[T any] struct {
	*Setting
	// Default is what the zero value stands for. It is itself zero if the
	// default is not one value.
	Default T

	kind kind[T]
}

// Read returns the setting's checked value. It is zero if the setting is blank,
// or wrong, which r then records.
func (row Row[T]) Read(r *Reader) T {
	var value, zero T
	var err error
	if text := row.Text(r.getenv); text != "" {
		value, err = row.kind.parse(text)
	}
	if err == nil {
		err = row.Check(value)
	}
	if err != nil {
		r.Fail(row.Wrong(err))
		return zero
	}
	return value
}

// Check holds a value to the setting's range. Zero passes, as it stands for the
// default, unless the setting is required.
func (row Row[T]) Check(value T) error {
	if row.kind.check == nil || !row.kind.required && reflect.ValueOf(value).IsZero() {
		return nil
	}
	return row.kind.check(value)
}

// table is filled while the package starts, and only read afterwards.
var table []*Setting

// declare adds a row to the table.
func declare[T any](k kind[T], s Setting) Row[T] {
	row := Row[T]{Setting: &s, Default: k.fallback, kind: k}
	s.Value, s.Takes, s.Blank = cmp.Or(s.Value, k.value), cmp.Or(s.Takes, k.takes), cmp.Or(s.Blank, k.blank, "none")
	s.Form, s.row = k.form, row
	table = append(table, &s)
	return row
}

// All lists every setting by section, and within one as they are declared.
func All() []*Setting {
	return slices.SortedStableFunc(slices.Values(table), func(a, b *Setting) int { return cmp.Compare(a.Section, b.Section) })
}

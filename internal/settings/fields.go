package settings

import (
	"errors"
	"fmt"
	"iter"
	"reflect"
	"strings"
)

// The public structs import this package, so a row can only name its field. A
// name or a type that does not fit panics at the first use, in any test.

// Fill reads each setting of the struct S into its field.
func Fill[S any](r *Reader, config *S) {
	for s, field := range fieldsOf(config) {
		s.row.readInto(r, field)
	}
}

// CheckFields holds each field that is a setting to its range. The errors name
// the fields.
func CheckFields[S any](config *S) []error {
	var errs []error
	for s, field := range fieldsOf(config) {
		if err := s.row.checkField(field); err != nil {
			errs = append(errs, (&Error{s, err}).ByField())
		}
	}
	return errs
}

// SetDefaults gives each zero field that is a setting its default value.
func SetDefaults[S any](config *S) {
	for s, field := range fieldsOf(config) {
		if field.IsZero() {
			s.row.setDefault(field)
		}
	}
}

// OfField returns the setting that fills a field of the struct S, or nil.
func OfField[S any](field string) *Setting {
	for _, s := range table {
		if s.Field == reflect.TypeFor[S]().Name()+"."+field {
			return s
		}
	}
	return nil
}

func fieldsOf[S any](config *S) iter.Seq2[*Setting, reflect.Value] {
	return func(yield func(*Setting, reflect.Value) bool) {
		for _, s := range table {
			owner, path, _ := strings.Cut(s.Field, ".")
			if owner != reflect.TypeFor[S]().Name() {
				continue
			}
			field := reflect.ValueOf(config).Elem()
			for name := range strings.SplitSeq(path, ".") {
				if field = field.FieldByName(name); !field.IsValid() {
					panic(s.Wrong(errors.New("there is no field " + s.Field)))
				}
			}
			if !yield(s, field) {
				return
			}
		}
	}
}

// A fieldRow is a [Row] of any type.
type fieldRow interface {
	readInto(r *Reader, field reflect.Value)
	checkField(field reflect.Value) error
	setDefault(field reflect.Value)
}

func (row Row[T]) readInto(r *Reader, field reflect.Value) { row.set(field, row.Read(r)) }

func (row Row[T]) setDefault(field reflect.Value) { row.set(field, row.Default) }

func (row Row[T]) checkField(field reflect.Value) error {
	value, _ := reflect.TypeAssert[T](field.Convert(reflect.TypeFor[T]()))
	return row.Check(value)
}

// set converts, since a public field may have its own name for T.
func (row Row[T]) set(field reflect.Value, value T) {
	if field.Kind() != reflect.TypeFor[T]().Kind() {
		panic(row.Wrong(fmt.Errorf("%s is a %v, not a %T", row.Field, field.Type(), value)))
	}
	field.Set(reflect.ValueOf(value).Convert(field.Type()))
}

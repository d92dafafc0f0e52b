package cycle

import (
	"reflect"
	"testing"
)

// fields counts the fields of type want in a struct, and in those within it.
func fields(in, want reflect.Type) (n int) {
	for field := range in.Fields() {
		switch {
		case field.Type == want:
			n++
		case field.Type.Kind() == reflect.Struct && field.Name != "Status": // which is not summed
			n += fields(field.Type, want)
		}
	}
	return n
}

func TestAddKnowsEveryFigure(t *testing.T) {
	var r Result
	if got, want := len(r.counts()), fields(reflect.TypeOf(r), reflect.TypeFor[int]()); got != want {
		t.Errorf("Result.counts lists %d of its %d counts", got, want)
	}
	if got, want := len(r.samples()), fields(reflect.TypeOf(r), reflect.TypeFor[Samples]()); got != want {
		t.Errorf("Result.samples lists %d of its %d kinds of sample", got, want)
	}
}

// Command orders is a whole function with its own handler. Deploy it with
// Program=examples/orders, or run it with POLLER_QUEUE set.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/poller/poller"
)

type order struct {
	ID int `json:"id"`
}

// A warehouse ships orders. This one only prints their labels.
type warehouse struct {
	name    string
	printer io.Writer
}

func (w warehouse) ship(_ context.Context, o order, _ poller.Message) error {
	if o.ID <= 0 {
		return poller.Permanent(errors.New("the order has no id"))
	}
	if _, err := fmt.Fprintf(w.printer, "order %d ships from %s\n", o.ID, w.name); err != nil {
		return poller.Unavailable(fmt.Errorf("print the label: %w", err))
	}
	return nil
}

func main() {
	w := warehouse{name: cmp.Or(os.Getenv("HANDLER_CONFIG"), "the main warehouse"), printer: os.Stdout}
	poller.Start(poller.JSON(w.ship))
}

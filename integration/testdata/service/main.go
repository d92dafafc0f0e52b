// Command service prints each body, as a service with its own handler.
package main

import (
	"context"
	"fmt"

	"github.com/poller/poller"
)

func main() {
	poller.Serve(func(_ context.Context, msg poller.Message) error {
		_, err := fmt.Println("handled", msg.Body)
		return err
	})
}

// Command library is the poller as a user's own program. It posts to
// POLLER_TARGET as the stock binary does; without one, handling takes no time.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"runtime/pprof"

	"github.com/poller/poller"
	"github.com/poller/poller/target"
)

func main() {
	profile := flag.String("cpuprofile", "", "write a CPU profile to this `file`")
	flag.Parse()
	if err := run(*profile); err != nil {
		log.Fatal(err)
	}
}

func run(profile string) error {
	handler := func(context.Context, poller.Message) error { return nil }
	if url := os.Getenv("POLLER_TARGET"); url != "" {
		t, err := target.NewHTTP(target.HTTPConfig{URL: url})
		if err != nil {
			return err
		}
		handler = t.Handle
	}
	if profile != "" {
		file, err := os.Create(profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	poller.Start(handler)
	return nil
}

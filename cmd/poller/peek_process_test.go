//go:build unix

package main

import (
	"bufio"
	"os"
	"slices"
	"testing"

	"github.com/poller/poller/pollertest"
)

func TestAPeekThatIsCutShortLeavesNothingHidden(t *testing.T) {
	for name, code := range map[string]int{"Ctrl-C": 130, "| head": exitFailure} {
		t.Run(name, func(t *testing.T) {
			_, _, dead := serveDeadLetters(t, 2000) // more than a pipe holds
			cmd := process(t, "peek", "--queue", "dead", "--json")
			lines, err := cmd.StdoutPipe()
			if err != nil {
				t.Fatal(err)
			}
			start(t, cmd)
			if _, err = bufio.NewReader(lines).ReadString('\n'); err == nil && name == "Ctrl-C" {
				err = cmd.Process.Signal(os.Interrupt)
			} else if err == nil {
				err = lines.Close()
			}
			_ = cmd.Wait()
			hidden := slices.ContainsFunc(dead.Messages(), func(m pollertest.Message) bool { return m.Hidden })
			if got := cmd.ProcessState.ExitCode(); err != nil || got != code || hidden || dead.Len() != 2000 {
				t.Errorf("exit code %d with %d left, some hidden: %t; %v", got, dead.Len(), hidden, err)
			}
		})
	}
}

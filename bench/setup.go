package main

import (
	"context"
	"debug/buildinfo"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// lambdaTags build the poller as sam build does.
const lambdaTags = "poller.noprometheus"

const (
	nodeDir  = "consumers/node"
	emulator = "../.tools/bin/aws-lambda-rie"
)

// setUp builds and installs what the chosen suites need.
func (b *bench) setUp(ctx context.Context) (err error) {
	if runtime.GOOS != "linux" {
		return errors.New("CPU time and peak memory are read from Linux")
	}
	if _, err := os.Stat(nodeDir); err != nil {
		return fmt.Errorf("run this in the bench directory: %w", err)
	}
	if b.bin, err = filepath.Abs("../.tools/bench"); err != nil {
		return err
	}
	if b.tuning, err = readTuning(); err != nil {
		return err
	}
	steps := [][]string{
		{"go", "build", "-C", "..", "-tags", lambdaTags, "-o", b.bin + "/", "./cmd/poller"},
		{"go", "build", "-o", b.bin + "/", "./consumers/..."},
	}
	if b.baseline != "" {
		source, err := os.MkdirTemp("", "baseline")
		if err != nil {
			return err
		}
		defer os.RemoveAll(source)
		steps = append(steps, b.baselineSteps(source)...)
	}
	if b.usesNode() {
		steps = append(steps, []string{"npm", "ci", "--prefix", nodeDir, "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline"})
	}
	if b.hasSuite("scaleout") && !b.sweep {
		steps = append(steps, []string{"../scripts/tools.sh", "rie"})
	}
	for _, step := range steps {
		log.Print(strings.Join(step, " "))
		cmd := exec.CommandContext(ctx, step[0], step[1:]...)
		cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("%s: %w", strings.Join(step, " "), err)
		}
	}
	if b.profile != "" {
		return os.MkdirAll(b.profile, 0o755)
	}
	return nil
}

func (b *bench) program(path ...string) string { return filepath.Join(b.bin, filepath.Join(path...)) }

func (b *bench) usesNode() bool {
	return slices.ContainsFunc(b.workloads, func(w workload) bool { return b.hasSuite(w.suite) }) &&
		slices.ContainsFunc(b.consumers, func(c consumer) bool { return c.name == nodeName })
}

func (b *bench) printConditions(ctx context.Context) {
	b.heading("Conditions")
	memory, _ := procKilobytes("/proc/meminfo", "MemTotal")
	b.line("- Hardware: %s, %d cores, %.0f GiB, Linux %s on %s. The consumer shares them with the queue and the handler.",
		procField("/proc/cpuinfo", "model name"), runtime.NumCPU(), memory/(1<<20), firstWord("/proc/sys/kernel/osrelease"), runtime.GOARCH)
	versions := []string{
		"poller " + output(ctx, "git", "describe", "--always", "--dirty"),
		runtime.Version(),
		"Go SDK sqs " + moduleVersion(b.program("poller"), "github.com/aws/aws-sdk-go-v2/service/sqs"),
		"gocloud.dev " + moduleVersion(b.program("gocdk"), "gocloud.dev"),
	}
	if b.usesNode() {
		versions = append(versions, "Node "+output(ctx, "node", "--version"), npmVersion("sqs-consumer"), npmVersion("@aws-sdk/client-sqs"))
	}
	b.line("- Versions: %s.", strings.Join(versions, ", "))
	runs := strconv.Itoa(b.runs)
	if b.cpuRuns > b.runs {
		runs += fmt.Sprintf("; %d of the poller and the bare loops wherever CPU time is shown", b.cpuRuns)
	}
	b.line("- Runs of each case: %s. Figures are medians; counts of faults are the worst run's.", runs)
	b.line("- Load average at the start: %s.", firstWord("/proc/loadavg"))
	if b.scale != 1 {
		b.line("- **Workloads are %g times their stated size, so the targets do not apply.**", b.scale)
	}
	if len(b.settings) > 0 {
		b.line("- **The poller is not at its defaults: %s.**", strings.Join(b.settings, " "))
	}
	if b.profile != "" {
		b.line("- **The poller is being profiled, as a program on the library.**")
	}
	b.line("")
}

const unknown = "(unknown)"

func moduleVersion(program, module string) string {
	if info, err := buildinfo.ReadFile(program); err == nil {
		for _, dep := range info.Deps {
			if dep.Path == module {
				return dep.Version
			}
		}
	}
	return unknown
}

func npmVersion(name string) string {
	var manifest struct{ Version string }
	text, err := os.ReadFile(filepath.Join(nodeDir, "node_modules", name, "package.json"))
	if err != nil || json.Unmarshal(text, &manifest) != nil {
		return name + " " + unknown
	}
	return name + " " + manifest.Version
}

func output(ctx context.Context, name string, args ...string) string {
	text, err := exec.CommandContext(ctx, name, args...).Output()
	if err != nil {
		return unknown
	}
	return strings.TrimSpace(string(text))
}

func firstWord(path string) string {
	text, _ := os.ReadFile(path)
	if words := strings.Fields(string(text)); len(words) > 0 {
		return words[0]
	}
	return unknown
}

//go:build integration

package integration

import (
	"context"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

const (
	module = "github.com/poller/poller"
	// patience bounds every wait. It is not a measure of speed.
	patience = 3 * time.Minute
)

var (
	tools      string // the checkout's .tools
	scripts    string
	scratch    string // removed after the last test
	clone      string // the work tree, committed to a new repository
	localStack string // its URL
)

func TestMain(m *testing.M) {
	if err := runAll(m); err != nil {
		fmt.Fprintln(os.Stderr, "integration:", err)
		os.Exit(1)
	}
}

func runAll(m *testing.M) error {
	root, err := filepath.Abs("..")
	if err != nil {
		return err
	}
	tools, scripts = filepath.Join(root, ".tools"), filepath.Join(root, "scripts")
	for _, tool := range []string{"bin/sam", "bin/aws-lambda-rie", "bin/moto_server", "bin/goreleaser", "bin/tofu", "localstack", "elasticmq", "extended-client"} {
		if _, err := os.Stat(filepath.Join(tools, tool)); err != nil {
			return fmt.Errorf("%w; run make integration, which installs it", err)
		}
	}
	if scratch, err = os.MkdirTemp("", "poller-integration"); err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	address := freeAddress()
	localStack, clone = "http://"+address, filepath.Join(scratch, "clone")
	if err := isolate(); err != nil {
		return err
	}
	if err := snapshot(root); err != nil {
		return err
	}
	server, err := startSQS("localstack", address)
	if err != nil {
		return err
	}
	defer server.stop()
	m.Run()
	return nil
}

// isolate keeps this process, and all that it starts, away from AWS, from
// Docker and from the developer's own settings.
func isolate() error {
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		if strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "POLLER_") {
			os.Unsetenv(name)
		}
	}
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": localStack, "AWS_ENDPOINT_URL_STS": localStack, "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test",
		"AWS_REGION": region, "AWS_DEFAULT_REGION": region, "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"DOCKER_HOST":       "unix://" + filepath.Join(scratch, "no-docker"),
		"SAM_CLI_TELEMETRY": "0", "SAM_CLI_POLL_DELAY": "1", "__SAM_CLI_APP_DIR": scratch,
	} {
		os.Setenv(name, value)
	}
	// SAM looks for a newer release of itself unless it has done so this week.
	return os.WriteFile(filepath.Join(scratch, "metadata.json"), fmt.Appendf(nil, `{"lastVersionCheck": %d}`, time.Now().Unix()), 0o600)
}

// snapshot makes what a user would have if the work tree were committed and cloned.
func snapshot(root string) error {
	git := func(dir string, args ...string) (string, error) {
		return output(command(context.Background(), dir, "git", args...))
	}
	names, err := git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return err
	}
	for name := range strings.SplitSeq(strings.TrimSuffix(names, "\x00"), "\x00") {
		if err := copyFile(filepath.Join(clone, name), filepath.Join(root, name)); err != nil && !os.IsNotExist(err) {
			return err
		}
	}
	for _, args := range [][]string{
		{"init"}, {"add", "."},
		{"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgSign=false", "commit", "--no-verify", "--message", "Snapshot"},
	} {
		if _, err := git(clone, args...); err != nil {
			return err
		}
	}
	return nil
}

func copyFile(to, from string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), fs.ModePerm); err != nil {
		return err
	}
	return os.WriteFile(to, data, info.Mode())
}

func command(ctx context.Context, dir, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = dir
	cmd.Env = cmd.Environ()
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	return cmd
}

// output returns the standard output. An error holds both streams.
func output(cmd *exec.Cmd) (string, error) {
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", cmd, err, &stdout, &stderr)
	}
	return stdout.String(), nil
}

func mustRun(t *testing.T, cmd *exec.Cmd, env ...string) string {
	t.Helper()
	cmd.Env = append(cmd.Env, env...)
	out, err := output(cmd)
	must(t, err)
	return out
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func freeAddress() string {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// A server is a process that we started.
type server struct {
	logFile string
	stop    func()
}

// startServer returns once the process accepts connections on address.
func startServer(address, dir string, env []string, name string, args ...string) (*server, error) {
	log, err := os.CreateTemp(scratch, "server-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	ctx, cancel := context.WithCancel(context.Background())
	cmd := command(ctx, dir, name, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Env, env...), log, log
	if err := cmd.Start(); err != nil {
		cancel()
		return nil, err
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // its log says more than its status
		close(exited)
	}()
	s := &server{logFile: log.Name(), stop: func() { cancel(); <-exited }}

	for timeout := time.After(patience); ; {
		if conn, err := new(net.Dialer).DialContext(ctx, "tcp", address); err == nil {
			return s, conn.Close()
		}
		select {
		case <-time.After(50 * time.Millisecond):
			continue
		case <-exited:
		case <-timeout:
		}
		s.stop()
		return nil, fmt.Errorf("%s did not listen on %s:\n%s", cmd, address, s.log())
	}
}

func (s *server) log() string {
	data, _ := os.ReadFile(s.logFile)
	return string(data)
}

func startSQS(name, address string) (*server, error) {
	_, port, _ := net.SplitHostPort(address)
	return startServer(address, scratch, nil, filepath.Join(scripts, "sqs-server.sh"), name, port, filepath.Join(scratch, name))
}

//go:build integration

package integration

import (
	"archive/zip"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

const (
	hostTarget  = runtime.GOOS + "_" + runtime.GOARCH
	hostArchive = "poller_" + hostTarget + ".tar.gz"
)

var (
	hostZip  = "poller_lambda_" + hostArchitecture + ".zip"
	released bool // no two tests run at once
)

// release returns the path of a file of make dist. To save minutes, that builds only for this machine.
func release(t *testing.T, name string) string {
	t.Helper()
	if !released {
		config := regexp.MustCompile(`targets: .*`).ReplaceAllString(readText(t, clone, ".goreleaser.yaml"), "targets: ["+hostTarget+"]")
		writeText(t, scratch, "goreleaser.yaml", config)
		must(t, os.Symlink(tools, filepath.Join(clone, ".tools")))
		defer os.Remove(filepath.Join(clone, ".tools"))
		mustRun(t, command(t.Context(), clone, "make", "dist", "GORELEASER_FLAGS=--config="+filepath.Join(scratch, "goreleaser.yaml")))
		released = true
	}
	return filepath.Join(clone, "dist", name)
}

func readText(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(data)
}

func writeText(t *testing.T, dir, name, text string) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
}

// An unpacked is the archive's directory, outside the checkout.
type unpacked struct {
	t   *testing.T
	dir string
}

func unpack(t *testing.T) unpacked {
	t.Helper()
	u := unpacked{t, t.TempDir()}
	mustRun(t, command(t.Context(), u.dir, "tar", "-xzf", release(t, hostArchive)))
	return u
}

// poller runs in dir, with nothing else on the path.
func (u unpacked) poller(dir string, args ...string) string {
	u.t.Helper()
	return mustRun(u.t, command(u.t.Context(), dir, filepath.Join(u.dir, "poller"), args...), "PATH="+u.dir)
}

// unzip returns the directory that Lambda would make of the zip.
func unzip(t *testing.T, path string) string {
	t.Helper()
	archive, err := zip.OpenReader(path)
	must(t, err)
	defer archive.Close()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, archive))
	return dir
}

func TestTheArchiveRunsWithoutGoAndNamesItsBuild(t *testing.T) {
	u := unpack(t)
	commit := mustRun(t, command(t.Context(), clone, "git", "rev-parse", "--short", "HEAD"))
	if got := u.poller(u.dir, "--version"); got != "poller "+commit {
		t.Errorf("--version says %q, want the commit %s", got, commit)
	}
	if out := u.poller(u.dir, "demo"); !strings.Contains(out, "10 DeleteMessageBatch") {
		t.Errorf("the demo printed:\n%s", out)
	}
	for _, name := range []string{hostArchive, hostZip} {
		line := fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(readText(t, release(t, name)))), name)
		if sums := readText(t, release(t, "checksums.txt")); !strings.Contains(sums, line) {
			t.Errorf("checksums.txt lacks %s:\n%s", line, sums)
		}
	}
}

func TestATemplateThatPointsAtTheZipDeploysWithNoBuild(t *testing.T) {
	u := unpack(t)
	u.poller(u.dir, "template", "--config", "examples/routes.yaml", "--zip", "s3://releases/v1/"+hostZip)
	template := filepath.Join(u.dir, "examples/poller.routes.yaml")
	mustRun(t, sam(t, "validate", "--lint", "--template", template))
	deploy := sam(t, "deploy", "--template", template, "--stack-name", "zipped", "--resolve-s3", "--capabilities", "CAPABILITY_IAM", "--no-execute-changeset")
	if out := mustRun(t, deploy); !strings.Contains(out, "Changeset created successfully") {
		t.Errorf("sam deploy said:\n%s", out)
	}
	const want = `{"S3Bucket": "releases", "S3Key": "v1/`
	if got := mustRun(t, samPython(t, "function_code.py", template)); !strings.HasPrefix(got, want+hostZip) {
		t.Errorf("after the transform, the function's code is %s", got)
	}
}

//go:build integration

package integration

import (
	"debug/buildinfo"
	"debug/elf"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	stock   = "cmd/poller"
	example = "examples/orders"
)

func TestSAMValidatesAndLintsTheTemplate(t *testing.T) {
	if out := mustRun(t, sam(t, "validate", "--lint")); !strings.Contains(out, "is a valid SAM Template") {
		t.Errorf("sam validate said: %s", out)
	}
}

func TestSAMBuildsAStaticBootstrapOfTheRightArchitecture(t *testing.T) {
	for _, tc := range []struct {
		parameters, program string
		machine             elf.Machine
	}{
		{"", stock, elf.EM_AARCH64},
		{"Architecture=x86_64", stock, elf.EM_X86_64},
		{"Program=" + example, example, elf.EM_AARCH64},
		{"Architecture=x86_64 Program=" + example, example, elf.EM_X86_64},
	} {
		t.Run(tc.program+" "+tc.machine.String(), func(t *testing.T) {
			build := sam(t, "build")
			if tc.parameters != "" {
				build.Args = append(build.Args, "--parameter-overrides", tc.parameters)
			}
			mustRun(t, build)

			bootstrap := filepath.Join(clone, ".aws-sam/build/PollerFunction/bootstrap")
			binary, err := elf.Open(bootstrap)
			must(t, err)
			defer binary.Close()
			if binary.Type != elf.ET_EXEC || binary.Machine != tc.machine || binary.Section(".interp") != nil {
				t.Errorf("bootstrap is %v for %v, dynamic: %t; want a static executable for %v", binary.Type, binary.Machine, binary.Section(".interp") != nil, tc.machine)
			}
			stat, err := os.Stat(bootstrap)
			must(t, err)
			info, err := buildinfo.ReadFile(bootstrap)
			must(t, err)
			if want := module + "/" + tc.program; info.Path != want || stat.Mode()&0o100 == 0 {
				t.Errorf("bootstrap is %s with mode %v, want %s and executable", info.Path, stat.Mode(), want)
			}
		})
	}
}

func TestSAMRefusesToBuildALibrary(t *testing.T) {
	_, err := output(sam(t, "build", "--build-dir", t.TempDir(), "--parameter-overrides", "Program=target"))
	if err == nil || !strings.Contains(err.Error(), "is not a Go main package") {
		t.Errorf("sam build: %v, want it to say that Program is not a main package", err)
	}
}

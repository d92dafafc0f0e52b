package main

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/poller/poller/internal/settings"
)

// targetEnv is getenv, but a certificate's path in a routes file starts at that file's directory.
func (s source) targetEnv(name string) string {
	text := s.getenv(name)
	_, inFile := s.route.Values[name]
	if inFile && (name == settings.HTTPTLSCert.Name || name == settings.HTTPTLSKey.Name) && isRelativePath(text) {
		return filepath.Join(s.dir, text)
	}
	return text
}

// checkCertificateDeploy refuses a file that the function cannot have.
func (s source) checkCertificateDeploy(packer string) error {
	for _, setting := range []*settings.Setting{settings.HTTPTLSCert.Setting, settings.HTTPTLSKey.Setting} {
		if isRelativePath(setting.Text(s.getenv)) {
			return setting.Wrong(errors.New(packer + " does not pack this file; put it in the secret, and give {secret:key}"))
		}
	}
	return nil
}

func isRelativePath(text string) bool {
	return text != "" && !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "/") && !filepath.IsAbs(text)
}

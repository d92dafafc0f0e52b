package target

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/poller/poller/internal/secret"
)

const maxPEMBytes = 1 << 20

func checkTLS(cfg *HTTPConfig, bad *problems) {
	switch {
	case cfg.TLSCert == "" && cfg.TLSKey != "":
		bad.check("TLSCert", errors.New("not set, but its key is"))
	case cfg.TLSCert != "" && cfg.Transport != nil:
		bad.check("TLSCert", errors.New("cannot go with Transport; give that the certificate"))
	default:
		bad.check("TLSCert", checkPEMSource(cfg.TLSCert))
		bad.check("TLSKey", checkPEMSource(cfg.TLSKey))
	}
}

func checkPEMSource(from string) error {
	if strings.Contains(from, "-----BEGIN") || usesSecret(from) && secretPlaceholder().FindString(from) != from {
		return errors.New("must be a file's path, {secret} or {secret:key}")
	}
	return checkSecretSpelling(from)
}

// loadCertificate looks for the key beside the certificate if keyFrom is blank.
func loadCertificate(certFrom, keyFrom string, value *secret.Value) (*tls.Certificate, error) {
	cert, err := readPEM(certFrom, value)
	if err != nil {
		return nil, fmt.Errorf("read the client certificate: %w", err)
	}
	key, err := readPEM(cmp.Or(keyFrom, certFrom), value)
	if err != nil {
		return nil, fmt.Errorf("read the client certificate's key: %w", err)
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("the client certificate and its key must be a pair, as PEM in UTF-8 with its line breaks and no passphrase: %w", err)
	}
	return &pair, nil
}

func readPEM(from string, value *secret.Value) (_ []byte, err error) {
	text := value.Text
	if found := secretPlaceholder().FindStringSubmatch(from); found == nil {
		text, err = readPEMFile(from)
	} else if key := found[1]; key != "" {
		if text, err = value.Field(key); err != nil {
			err = fmt.Errorf("%s %w", value.Label, err)
		}
	}
	return []byte(strings.TrimPrefix(text, "\ufeff")), err
}

// readPEMFile does not quote the path: it may be the key itself, given by mistake.
func readPEMFile(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxPEMBytes) {
		return "", errors.New("not a regular file of up to 1 MiB")
	}
	data, err := os.ReadFile(path)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	return string(data), err
}

//go:build unix

package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/poller/poller"
)

// clientPair returns a certificate and its key, as PEM.
func clientPair(t *testing.T, name string, lasts time.Duration) (cert, key string) {
	public, private, _ := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(lasts)}
	certDER, certErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(private)
	if err := errors.Join(certErr, keyErr); err != nil {
		t.Fatal(err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))
}

func saveFile(t *testing.T, path, text string) string {
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// serveMutualTLS takes only a certificate that is called "good". The processes that the test starts trust it.
func serveMutualTLS(t *testing.T, version uint16, http2 bool, auth tls.ClientAuthType) string {
	if runtime.GOOS != "linux" {
		t.Skip("SSL_CERT_FILE may not be heeded here")
	}
	server := httptest.NewUnstartedServer(answering(http.StatusOK))
	server.Config.ErrorLog, server.EnableHTTP2 = log.New(io.Discard, "", 0), http2
	server.TLS = &tls.Config{MaxVersion: version, ClientAuth: auth, VerifyConnection: func(s tls.ConnectionState) error {
		if len(s.PeerCertificates) > 0 && s.PeerCertificates[0].Subject.CommonName != "good" {
			return errors.New("unknown")
		}
		return nil
	}}
	server.StartTLS()
	t.Cleanup(server.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	t.Setenv("SSL_CERT_FILE", saveFile(t, filepath.Join(t.TempDir(), "ca.pem"), string(ca)))
	return server.URL
}

func expectProcess(t *testing.T, code int, want, args string) {
	t.Helper()
	cmd := process(t, strings.Fields(args)...)
	if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != code || !strings.Contains(string(out), want) {
		t.Errorf("%s: exit code %d, want %d and %q\n%s", args, cmd.ProcessState.ExitCode(), code, want, out)
	}
}

func TestCheckFailsUnlessTheTargetTakesTheClientCertificate(t *testing.T) {
	serveSQS(t, 0)
	cert, key := clientPair(t, "bad", time.Hour)
	bad := saveFile(t, filepath.Join(t.TempDir(), "bad.pem"), cert+key)
	for _, c := range []struct {
		version uint16
		http2   bool
	}{{tls.VersionTLS12, false}, {tls.VersionTLS13, false}, {tls.VersionTLS13, true}} {
		check := "check --queue orders --target " + serveMutualTLS(t, c.version, c.http2, tls.RequireAnyClientCert)
		expectProcess(t, exitFailure, "asked for a client certificate", check)
		expectProcess(t, exitFailure, "asked for a client certificate", check+" --http-tls-cert "+bad)
	}
	expectProcess(t, 0, "ok: reachable", "check --queue orders --target "+serveMutualTLS(t, tls.VersionTLS13, false, tls.RequestClientCert))
}

func TestClientCertificateComesFromFilesOrTheSecret(t *testing.T) {
	_, queue := serveSQS(t, 3)
	url, dir := serveMutualTLS(t, tls.VersionTLS13, true, tls.RequireAnyClientCert), t.TempDir()
	cert, key := clientPair(t, "good", time.Hour)
	secret, _ := json.Marshal(map[string]string{"cert": cert, "key": key})
	t.Setenv("AWS_ENDPOINT_URL_SECRETS_MANAGER", serveHook(t, func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(map[string]string{"SecretString": string(secret)})
	}))
	saveFile(t, filepath.Join(dir, "cert.pem"), "\ufeff"+strings.ReplaceAll(cert, "\n", "\r\n"))
	saveFile(t, filepath.Join(dir, "key.pem"), key)
	routes := saveFile(t, filepath.Join(dir, "routes.yaml"), "routes: [{queue: orders, http-tls-cert: cert.pem, http-tls-key: key.pem}]")
	for _, flags := range []string{
		"--config " + routes,
		"--queue orders --http-tls-cert " + saveFile(t, filepath.Join(dir, "both.pem"), key+cert),
		"--queue orders --http-tls-cert {secret:cert} --http-tls-key {secret:key} --http-secret client",
	} {
		expectProcess(t, 0, "", "run --run-max-messages 1 --target "+url+" "+flags)
	}
	if queue.Len() > 0 {
		t.Errorf("%d messages are left", queue.Len())
	}
}

func TestClientCertificateIsReadAgainWhenItExpiresOrIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		lasts  time.Duration
		status int // 0 hangs up
	}{"expired": {-time.Hour, http.StatusOK}, "forbidden": {time.Hour, http.StatusForbidden}, "cut off": {time.Hour, 0}} {
		var reads atomic.Int32
		cert, key := clientPair(t, "good", c.lasts)
		awsCfg, _ := targetAWS(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.URL.Path != "/hook":
				reads.Add(1)
				_ = json.NewEncoder(w).Encode(map[string]string{"SecretString": cert + key})
			case c.status == 0:
				panic(http.ErrAbortHandler)
			default:
				w.WriteHeader(c.status)
			}
		}))
		e := mustEndpoint(t, awsCfg, targetVars{"TARGET": *awsCfg.BaseEndpoint + "/hook", "HTTP_TLS_CERT": "{secret}", "HTTP_SECRET": "client"})
		for range 3 {
			_ = e.handler(t.Context(), poller.Message{ID: "a"})
		}
		if reads.Load() != 2 {
			t.Errorf("%s: %d reads, want 2", name, reads.Load())
		}
	}
}

func TestClientCertificateThatCannotWorkIsNamedAndNeverQuoted(t *testing.T) {
	serveSQS(t, 0)
	writeRoutes(t, "routes: [{queue: orders, target: 'https://127.0.0.1:1', http-tls-cert: cert.pem}]")
	cert, key := clientPair(t, "good", time.Hour)
	_, otherKey := clientPair(t, "other", time.Hour)
	saveFile(t, "cert.pem", cert)
	saveFile(t, "other.pem", otherKey)
	for _, c := range []struct {
		cert, key string
		code      int
		want      string
	}{
		{"", "other.pem", exitUsage, "not set, but its key is"},
		{"cert.pem", key, exitUsage, "--http-tls-key: must be a file's path"},
		{"{secret:cert}", "", exitUsage, "POLLER_HTTP_SECRET: not set"},
		{"cert.pem", strings.Split(key, "\n")[1], exitFailure, "the client certificate's key: "},
		{".", "", exitFailure, "not a regular file"},
		{"cert.pem", "", exitFailure, "rather than a key"},
		{"cert.pem", "other.pem", exitFailure, "does not match"},
	} {
		got := execute(t, nil, "run", "--queue", "orders", "--target", "https://127.0.0.1:1", "--http-tls-cert="+c.cert, "--http-tls-key="+c.key)
		if got.expect(t, c.code, "", c.want); strings.Contains(got.stderr, strings.Split(key, "\n")[1]) {
			t.Errorf("the key is in %s", got.stderr)
		}
	}
	execute(t, nil, strings.Fields("run --queue orders --key {body.k} --http-endpoints e.yaml --http-tls-cert cert.pem")...).
		expect(t, exitUsage, "", "--http-tls-cert: cannot go with POLLER_HTTP_ENDPOINTS")
	execute(t, nil, "template", "--config", "routes.yaml").expect(t, exitUsage, "", "does not pack this file")
}

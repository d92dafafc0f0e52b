package target

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/poller/poller/internal/placeholder"
)

// The headers of the Standard Webhooks specification.
const (
	webhookID        = "Webhook-Id"
	webhookTimestamp = "Webhook-Timestamp"
	webhookSignature = "Webhook-Signature"
)

func checkSigningKey(text string, header http.Header) error {
	switch {
	case text == "":
		return nil
	case header[webhookTimestamp] != nil || header[webhookSignature] != nil:
		return errors.New("the headers set Webhook-Timestamp or Webhook-Signature, which signing does itself")
	}
	if err := checkSecretSpelling(text); err != nil {
		return err
	}
	// What the secret holds is checked when it is read.
	_, err := parseSigningKeys(secretPlaceholder().ReplaceAllString(text, "AAAA"))
	return err
}

// parseSigningKeys takes keys with spaces or commas between them.
func parseSigningKeys(text string) ([][]byte, error) {
	errBadKey := errors.New(`not "whsec_" and base64, or two such keys with a space between them`)
	var keys [][]byte
	for word := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(word, "whsec_"))
		if err != nil || len(key) == 0 {
			return nil, errBadKey
		}
		keys = append(keys, key)
	}
	if keys == nil {
		return nil, errBadKey
	}
	return keys, nil
}

// checkWebhookID refuses a configured id for which every message would fail.
func checkWebhookID(header http.Header) error {
	given := header[webhookID]
	if given == nil {
		return nil
	}
	id := secretPlaceholder().ReplaceAllString(given[0], "x")
	if fields, _ := placeholder.ParseHeader(id); fields != nil {
		id = fields.Sample("x")
	}
	return checkIDForm(id)
}

func checkIDForm(id string) error {
	// Dots separate the signed parts: one more would let the signature pass for another request's.
	if id == "" || strings.Contains(id, ".") {
		return errors.New("the Webhook-Id header is empty or holds a dot, which Standard Webhooks forbids")
	}
	return nil
}

// setWebhookID keeps an id that the configured headers have given.
func setWebhookID(header http.Header, id string) error {
	if given := header[webhookID]; given != nil {
		return checkIDForm(given[0])
	}
	header[webhookID] = []string{id}
	return nil
}

func signWebhook(header http.Header, body string, keys [][]byte) {
	timestamp := strconv.FormatInt(time.Now().Unix(), 10)
	signatures := make([]string, len(keys))
	for i, key := range keys {
		mac := hmac.New(sha256.New, key)
		_, _ = io.WriteString(mac, header.Get(webhookID)+"."+timestamp+"."+body)
		signatures[i] = "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
	}
	header.Set(webhookTimestamp, timestamp)
	header.Set(webhookSignature, strings.Join(signatures, " "))
}

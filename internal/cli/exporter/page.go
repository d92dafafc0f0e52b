package exporter

import (
	"bytes"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
)

// pageLife is well under the time between one server's scrapes.
const pageLife = time.Second

// A page is the text of /metrics, which all the requests of one second share.
// So many clients cost no more work than one, and one that does not read holds
// no memory of its own, nor anything that another waits for.
type page struct {
	collect  func()
	gatherer prometheus.Gatherer

	mu   sync.Mutex
	text []byte
	made time.Time
}

func (p *page) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	text, err := p.current()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", string(expfmt.NewFormat(expfmt.TypeTextPlain)))
	_, _ = w.Write(text) // it fails only if the client has gone
}

func (p *page) current() ([]byte, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.made) < pageLife {
		return p.text, nil
	}
	p.collect()
	families, err := p.gatherer.Gather()
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(&text, family); err != nil {
			return nil, err
		}
	}
	p.text, p.made = text.Bytes(), time.Now()
	return p.text, nil
}

package pace

import (
	"testing"
	"time"
)

func TestPacedCallsNeverOverfillASecond(t *testing.T) {
	for rate := 1; rate <= 500; rate++ {
		for batch := 1; batch <= 10; batch++ {
			size, gap := largestCall((time.Second-1)/time.Duration(rate)+1, batch)
			most := size * int((time.Second-1)/gap+1)
			sustained := float64(size) / gap.Seconds()
			if size > batch || most > rate || sustained < 0.88*float64(rate) {
				t.Errorf("%d/s in batches of %d: calls of %d every %v", rate, batch, size, gap)
			}
		}
	}
}

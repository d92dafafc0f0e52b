package sim

import (
	"runtime/debug"
	"testing"
)

// These tests make much garbage and keep little, so collecting less often saves a quarter of their time.
func TestMain(m *testing.M) {
	debug.SetGCPercent(400)
	m.Run()
}

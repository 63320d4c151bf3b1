package telemetry

import "testing"

// SetDefaultEndpoint keeps a test's spans away from the machine's own collector.
func SetDefaultEndpoint(t *testing.T, url string) {
	old := defaultEndpoint
	defaultEndpoint = url
	t.Cleanup(func() { defaultEndpoint = old })
}

package report

import "testing"

// SetBacklogBytes lowers the bound for one test.
func SetBacklogBytes(t *testing.T, n int) {
	before := backlogBytes
	backlogBytes = n
	t.Cleanup(func() { backlogBytes = before })
}

var Generalize = generalize

package intake

import (
	"crypto/rand"
	"os"
	"path/filepath"
)

// createTemporary returns a file that goes with the process, however that ends.
func createTemporary() (*os.File, error) {
	const deleteOnClose = 0x04000000 // FILE_FLAG_DELETE_ON_CLOSE
	name := filepath.Join(os.TempDir(), "rowstep-"+rand.Text())
	return os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL|deleteOnClose, 0o600)
}

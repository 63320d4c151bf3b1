//go:build !windows

package intake

import (
	"errors"
	"os"
)

// createTemporary returns a file that has no name, and so goes with the process, however that ends.
func createTemporary() (*os.File, error) {
	file, err := os.CreateTemp("", "rowstep-*")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

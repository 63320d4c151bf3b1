package starter

import (
	"context"
	"io"

	"github.com/rowstep/rowstep/internal/intake"
)

// Write prints what [Generate] returns.
func Write(ctx context.Context, w io.Writer, fileName string, file io.Reader, opts intake.Options) error {
	starter, err := Generate(ctx, fileName, file, Options{Read: opts})
	if err == nil {
		_, err = io.WriteString(w, starter.YAML)
	}
	return err
}
